"""The command, from its arguments to what it prints and writes."""

import csv
import errno
import io
import json
import os
import pickle
import re
import shlex
import subprocess
import sys
from pathlib import Path

import corrindex_rs as ci
import h5py
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from corrindex_rs._cli import binary, main
from safetensors.numpy import save_file

RNG = np.random.default_rng(0)
A = RNG.standard_normal((8, 3))
B = A[:, [2, 0, 1]] * [-1, 10, 0.5] + 0.1 * RNG.standard_normal((8, 3))
C = np.c_[A + 0.2 * RNG.standard_normal((8, 3)), RNG.standard_normal(8)]
INDEX = pytest.approx(ci.corr_index(A, B), abs=1e-14)
GENES, SHUFFLE = [f"g{at}" for at in range(8)], [3, 0, 7, 1, 6, 2, 5, 4]
COMMAND = [sys.executable, "-m", "corrindex_rs"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, matrix in (("a", A), ("b", B), ("c", C)):
        np.save(name, matrix)
    return tmp_path


class Command:
    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, line):
        status = main(shlex.split(line))
        out, err = self.capsys.readouterr()
        assert (status, err) == (0, "")
        return out

    def json(self, line):
        return json.loads(self(f"{line} --json"))

    def index(self, line):
        return float(self(f"{line} --index-only"))

    def refusal(self, line, status=1):
        before = self.files()
        assert main(shlex.split(line)) == status
        out, err = self.capsys.readouterr()
        assert out == ""
        assert re.fullmatch(r"corrindex: .+\n", err)
        assert self.files() == before
        return err

    @staticmethod
    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture
def run(capsys):
    return Command(capsys)


def rows_of(name, **dialect):
    with open(name, encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **dialect))


class TestTwoFiles:
    @pytest.mark.parametrize(
        "options",
        [
            {},
            {"metric": "pearson"},
            {"metric": "spearman"},
            {"metric": "euclidean"},
            {"method": "greedy"},
            {"method": "linprog"},
            {"threshold": 0.97},
        ],
    )
    def test_the_result_is_the_librarys(self, run, options):
        found = run.json("b.npy c.npy " + " ".join(f"--{k} {v}" for k, v in options.items()))
        expected, metric = ci.match(B, C, **options), options.get("metric", "cosine")
        assert found["corr_index"] == ci.corr_index(
            B, C, metric=metric.replace("euclidean", "cosine")
        )
        assert found["score"] == expected.score
        assert found["pairs"] == expected.to_frame().to_dict("records")
        assert found["unmatched_b"] == expected.unmatched_b.tolist()

    def test_the_index_alone_is_exact(self, run):
        assert run.index("a.npy b.npy") == ci.corr_index(A, B)
        assert run.json("a.npy b.npy --index-only").keys() == {"files", "corr_index"}

    def test_options_may_stand_between_files(self, run):
        assert run.index("a.npy --metric cosine b.npy") == INDEX

    def test_rows(self, run):
        np.savez("rows", a=A.T, b=B.T)
        assert run.index("rows.npz:a rows.npz:b --rows") == INDEX

    def test_a_vector_is_one_component(self, run):
        np.savez("x", a=A[:, 0], b=B[:, 0], row=A[:, :1].T)
        expected = ci.corr_index(A[:, 0], B[:, 0])
        assert run.index("x.npz:a x.npz:b") == run.index("x.npz:a x.npz:b --rows") == expected
        assert run.index("x.npz:row x.npz:b --rows") == expected
        assert "pass --rows" in run.refusal("x.npz:row x.npz:row")

    def test_dead_components_and_no_pairs(self, run):
        np.save("dead", np.c_[np.zeros(8), B])
        out = run("a.npy dead.npy --threshold 1")
        assert "No pairs." in out
        assert "Unmatched in B: 1, 2, 3\nDead in B, so left out: 0\n" in out

    def test_a_long_table_keeps_the_best_and_the_worst(self, run):
        wide = np.random.default_rng(1).standard_normal((50, 200))
        np.savez("wide", a=wide, b=wide + np.linspace(0, 1, 200) * wide[::-1])
        out = run("wide.npz:a wide.npz:b --output pairs.csv")
        shown = [float(value) for value in re.findall(r"^\d+ +\d+ +(\S+)$", out, re.MULTILINE)]
        every = sorted(pd.read_csv("pairs.csv").similarity.round(4), reverse=True)
        assert (len(every), shown) == (200, every[:10] + every[-10:])
        assert "180 more" in out

    def test_repeated_and_empty_names_can_be_told_apart(self, run):
        pd.DataFrame(A, columns=["x", "", "x"]).to_csv("a.csv", index=False)
        assert [pair["a"] for pair in run.json("a.csv b.npy")["pairs"]] == ["x [0]", "[1]", "x [2]"]


class TestManyFiles:
    def test_the_result_is_the_librarys(self, run):
        found, runs = run.json("a.npy b.npy c.npy --output all.csv"), [A, B, C]
        assert found["corr_index"] == ci.pairwise(runs).tolist()
        assert found["score"] == ci.pairwise(runs, measure="score").tolist()
        assert found["stability"] == ci.consensus(runs).stability.tolist()
        partners = sorted(found["partners"], key=lambda own: own[2])
        assert partners == [[0, 1, 0], [1, 2, 1], [2, 0, 2], [None, None, 3]]
        header, *rows = rows_of("all.csv")
        assert header == ["stability", "a.npy", "b.npy", "c.npy"]
        assert [float(row[0]) for row in rows] == found["stability"]

    def test_the_index_alone_takes_a_metric(self, run):
        table = np.loadtxt(io.StringIO(run("a.npy b.npy c.npy --index-only --metric spearman")))
        assert np.array_equal(table, ci.pairwise([A, B, C], metric="spearman"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "two or more files"),
        ("a.npy", "two or more files"),
        ("a.npy ''", "a file name is empty"),
        ("a.npy b.npy --what", "--what"),
        ("a.npy b.npy --method best", "greedy"),
        ("a.npy b.npy --threshold nan", "'nan' is not a similarity"),
        ("a.npy b.npy --threshold 80", "'80' is not a similarity"),
        ("a.npy b.npy --header yes", "--header is for text tables"),
        ("a.csv b.csv --labels yes,no,no", "3 answers for 2 files"),
        ("a.csv b.csv --decimal dot", "'dot' is not point, comma or auto"),
        ("a.npy b.npy --plot out.xyz", "out.xyz"),
        ("a.npy b.npy --output -", "--json"),
        ("a.npy b.npy --index-only --output pairs.csv", "--output"),
        ("a.npy b.npy --index-only --plot out.png", "--plot"),
        ("a.npy b.npy --index-only --threshold 0", "--threshold"),
        ("a.npy b.npy --index-only --metric euclidean", "--metric euclidean"),
        ("a.npy b.npy c.npy --method greedy", "--method is for two files"),
        ("a.npy b.npy c.npy --threshold 0.5", "--threshold is for two files"),
        ("a.npy b.npy c.npy --metric pearson", "needs --index-only"),
    ],
)
def test_an_option_works_or_is_refused(run, line, message):
    assert message in run.refusal(line, status=2)


class TestJoining:
    @pytest.mark.parametrize(
        ("left", "right"),
        [
            (GENES, GENES),
            (range(8), range(8)),
            (range(1, 9), range(1, 9)),
            (pd.Index(range(400, 408), name="nm"), pd.Index(np.arange(400.0, 408), name="nm")),
            ([10**17 + at for at in range(8)],) * 2,
        ],
        ids=["words", "pandas' numbers", "R's numbers", "400 and 400.0", "long identifiers"],
    )
    @pytest.mark.parametrize("in_rows", [False, True])
    def test_shuffled_rows_are_joined_by_label(self, run, left, right, in_rows):
        a, b = pd.DataFrame(A, left, list("xyz")), pd.DataFrame(B, right, list("uvw")).iloc[SHUFFLE]
        (a.T if in_rows else a).to_csv("a.csv")
        (b.T if in_rows else b).to_csv("b.csv")
        found = run.json("a.csv b.csv" + " --rows" * in_rows)
        assert found["corr_index"] == INDEX
        assert [pair["a"] + pair["b"] for pair in found["pairs"]] == ["xv", "yw", "zu"]

    @pytest.mark.parametrize("labels", [GENES, range(1, 9), list("aabbccdd")])
    def test_row_numbers_and_no_labels_go_by_position(self, run, labels):
        pd.DataFrame(A).to_csv("a.csv")
        pd.DataFrame(B, labels).to_csv("b.csv")
        assert run.index("a.csv b.csv") == run.index("a.npy b.csv") == INDEX

    @pytest.mark.parametrize(
        ("left", "right", "message"),
        [
            (GENES, [*GENES[:7], "new"], "only a.csv has 'g7'; only b.csv has 'new'"),
            (list("aabbccdd"), list("abcdabcd"), "a.csv repeats 'a'"),
            (pd.RangeIndex(8, name="day"), pd.RangeIndex(1, 9, name="day"), "only a.csv has '0'"),
        ],
    )
    def test_labels_that_do_not_fit(self, run, left, right, message):
        pd.DataFrame(A, left).to_csv("a.csv")
        pd.DataFrame(B, right).to_csv("b.csv")
        assert message in run.refusal("a.csv b.csv")

    def test_shuffled_row_numbers_do_not_go_by_position(self, run):
        pd.DataFrame(B).iloc[SHUFFLE].to_csv("b.csv")
        assert "b.csv: is numbered out of order (3, 0, 7" in run.refusal("a.npy b.csv")

    def test_many_files(self, run):
        for name, matrix, order in (("a", A, range(8)), ("b", B, SHUFFLE), ("c", C, SHUFFLE[::-1])):
            pd.DataFrame(matrix, GENES).iloc[list(order)].to_csv(f"{name}.csv")
        assert np.allclose(run.json("a.csv b.csv c.csv")["corr_index"], ci.pairwise([A, B, C]))
        assert "c.npy: has no labels" in run.refusal("a.csv b.csv c.npy")

    def test_lengths_that_differ(self, run):
        np.savez("other", short=B[:5], turned=B.T)
        assert "pass --rows" in run.refusal("a.npy other.npz:short")
        assert "may be transposed" in run.refusal("a.npy other.npz:turned")
        assert "leave out --rows" in run.refusal("a.npy c.npy --rows")

    def test_the_other_file_settles_a_doubtful_header(self, run):
        counts = (10 * A).astype(int)
        pd.DataFrame(counts).to_csv("counts.csv", index=False)
        assert run.index("counts.csv b.npy") == pytest.approx(ci.corr_index(counts, B))
        assert "--header yes for a header" in run.refusal("counts.csv counts.csv")

    def test_an_inferred_header_settles_nothing(self, run):
        mixtures = np.array([[0, 1], [0.5, 0.5], [0.25, 0.75], [0.9, 0.1]])
        np.savetxt("a.txt", mixtures, "%g")
        np.savetxt("b.txt", mixtures[:, ::-1], "%g")
        assert "b.txt: line 1" in run.refusal("a.txt b.txt")
        assert run.index("a.txt b.txt --header no") == 0

    def test_the_suggested_option_leaves_other_files_alone(self, run):
        np.savetxt("a.txt", A)
        np.savetxt("b.txt", np.c_[400:408, B])
        message = run.refusal("a.txt b.txt")
        assert message.startswith("corrindex: b.txt: column 1")
        assert run.index("a.txt b.txt " + re.search(r"(--\S+ \S+) for labels", message)[1]) == INDEX


def write_v73(name, fill):
    with h5py.File(name, "w", userblock_size=512) as file:
        fill(file)
    with open(name, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


class TestFormats:
    def test_npy_is_memory_mapped(self):
        (matrix,) = binary.read_matrices(Path("a.npy"), None, in_rows=False)
        assert isinstance(matrix.base, np.memmap)

    @pytest.mark.parametrize(
        ("name", "save"),
        [
            ("x.npz", lambda name, arrays: np.savez_compressed(name, **arrays)),
            ("x.MAT", lambda name, arrays: scipy.io.savemat(name, arrays, appendmat=False)),
            ("x.safetensors", lambda name, arrays: save_file(arrays, name)),
        ],
    )
    def test_named_arrays(self, run, name, save):
        save(name, {"only": np.ascontiguousarray(B)})
        assert run.index(f"a.npy {name}") == INDEX
        save(name, {"first": A, "second": np.ascontiguousarray(B)})
        assert run.index(f"{name}:first {name}:second") == INDEX
        assert "first, second" in run.refusal(f"a.npy {name}")
        assert "named 'third'; it has first, second" in run.refusal(f"a.npy {name}:third")

        whole = Path(name).read_bytes()
        for length in (0, 5, len(whole) // 2, len(whole) - 9):
            Path(name).write_bytes(whole[:length])
            assert f"{name}: " in run.refusal(f"a.npy {name}:second")

    def test_bfloat16(self, run):
        narrow = np.ascontiguousarray(B).astype(ml_dtypes.bfloat16)
        save_file({"decoder.weight": narrow}, "b.safetensors")
        assert run.index("a.npy b.safetensors") == ci.corr_index(A, narrow.astype(float))

    def test_float8_is_named(self, run):
        save_file({"W": A.astype(ml_dtypes.float8_e4m3fn)}, "b.safetensors")
        assert "'W' is quantised to F8_E4M3" in run.refusal("a.npy b.safetensors")

    def test_matlab_structs_cells_and_sparse_matrices(self, run):
        cells = np.empty(2, object)
        cells[:] = A, B
        fit = {"W": B, "note": "text"}
        scipy.io.savemat("x.mat", {"fit": fit, "U": cells, "S": scipy.sparse.csc_matrix(B)})
        assert "they are fit.W, U{1}, U{2}, S\n" in run.refusal("a.npy x.mat")
        for name in ("fit.W", "U{2}", "S"):
            assert run.index(f"a.npy x.mat:{name}") == INDEX

    def test_matlab_v73(self, run):
        def fill(file):
            file["W"] = file["fit/W"] = file["#refs#/a"] = B.T
            file["U"] = np.array([[file["#refs#/a"].ref]], h5py.ref_dtype)
            file["Z"] = np.rec.fromarrays([B.T, 2 * B.T], names="real,imag")
            sparse = scipy.sparse.csc_matrix(B)
            file["S/data"], file["S/ir"], file["S/jc"] = sparse.data, sparse.indices, sparse.indptr
            file["S"].attrs["MATLAB_sparse"] = 8
            file["note"] = np.uint16([[104], [105]])
            file["note"].attrs["MATLAB_class"] = np.bytes_("char")

        write_v73("x.mat", fill)
        names = ["S", "U{1}", "W", "Z", "fit.W"]
        assert f"they are {', '.join(names)}\n" in run.refusal("a.npy x.mat")
        for name in names:
            assert run.index(f"a.npy x.mat:{name}") == INDEX

    def test_several_names_are_a_cp_model(self, run):
        np.savez("x", A=A, B=B, C=C, D=A[:5], E=B[:5])
        found = run.json("x.npz:A,D x.npz:B,E --plot out.png")
        assert found["score"] == ci.match([A, A[:5]], [B, B[:5]]).score
        assert "one rank, but have 3, 4" in run.refusal("x.npz:A,C x.npz:A,C")
        assert "length 8 x 5" in run.refusal("x.npz:A,D a.npy")

    @posix_only
    def test_colons_in_file_and_array_names(self, run):
        np.save("C:\\12:30", A)
        np.savez("run:1", **{"kernel:0": B, "bias:0": A})
        assert run.index(r"'C:\12:30.npy' run:1.npz:kernel:0") == INDEX

    @pytest.mark.parametrize("name", ["x.npy", "x.npz", "p.npy", "p.npz", "p.mat", "p.pkl"])
    def test_nothing_is_unpickled(self, run, name):
        np.save("x", np.array([Trap()]))
        np.savez("x", np.array([Trap()]))
        if name.startswith("p"):
            Path(name).write_bytes(pickle.dumps(Trap()))
        message = run.refusal(f"a.npy {name}")
        assert f"{name}: " in message
        assert name.startswith("p") or "pickled" in message
        assert not Path("unpickled").exists()

    @pytest.mark.parametrize(
        ("array", "message"),
        [
            (np.where(np.eye(8, 3, -1), np.nan, 1), "NaN or infinite value at row 1, column 0"),
            (np.ones((2, 8, 3)), "shape (2, 8, 3)"),
            (np.ones((8, 0)), "shape (8, 0)"),
            (np.float64(1), "not a single number"),
            (np.array([["a"]]), "holds text"),
            (np.zeros((8, 3)), "nothing to compare"),
        ],
    )
    def test_arrays_that_are_not_components(self, run, array, message):
        np.save("bad", array)
        assert re.match(f"corrindex: bad.npy.*{re.escape(message)}", run.refusal("bad.npy bad.npy"))

    def test_files_that_cannot_be_read(self, run):
        Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-8])
        Path("folder.npy").mkdir()
        assert "cut.npy: is cut short" in run.refusal("a.npy cut.npy")
        assert "folder.npy: " in run.refusal("a.npy folder.npy")
        assert "absent.csv: No such file" in run.refusal("a.npy absent.csv")
        assert "b.npy: has no named arrays" in run.refusal("a.npy b.npy:W")

    @pytest.mark.parametrize(
        ("module", "line"),
        [
            ("scipy.io", "x.mat"),
            ("safetensors", "x.safetensors"),
            ("matplotlib", "b.npy --plot p.png"),
        ],
    )
    def test_a_missing_library_is_named(self, run, monkeypatch, module, line):
        for name in ("x.mat", "x.safetensors"):
            Path(name).write_text("anything")
        monkeypatch.setitem(sys.modules, module, None)
        assert f"pip install {module.removesuffix('.io')}\n" in run.refusal(f"a.npy {line}")


class TestOutputs:
    NAMES = ("=1+1", "$x$", "@a,\x1b[2Jé")

    @pytest.fixture(autouse=True)
    def named(self, folder):
        pd.DataFrame(A, columns=self.NAMES).to_csv("named.csv", index=False)

    @pytest.mark.parametrize(("name", "separator"), [("pairs.csv", ","), ("pairs.tsv", "\t")])
    def test_labels_in_a_table_are_not_formulas(self, run, name, separator):
        run(f"named.csv b.npy --output {name}")
        header, *rows = rows_of(name, delimiter=separator)
        assert header == ["a", "b", "similarity"]
        assert [row[0] for row in rows] == ["'=1+1", "$x$", "'@a,\x1b[2Jé"]
        assert [float(row[2]) for row in rows] == ci.match(A, B).similarity.tolist()

    @pytest.mark.parametrize("others", ["b.npy", "named.csv named.csv"])
    def test_labels_in_a_plot_are_not_formulas(self, run, others):
        import matplotlib as mpl

        with mpl.rc_context({"svg.fonttype": "none"}):
            run(f"named.csv {others} --plot out.svg")
        assert ">$x$</text>" in Path("out.svg").read_text("utf-8")

    def test_labels_and_file_names_cannot_steer_the_terminal(self, run):
        assert r"@a,\x1b[2Jé" in run("named.csv b.npy")
        assert r"two\nlines\x1b" in run.refusal("a.npy 'two\nlines\x1b'")
        assert run.json("named.csv b.npy")["pairs"][2]["a"] == self.NAMES[2]

    def test_a_terminal_that_has_only_ascii(self, monkeypatch):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
        assert main(["named.csv", "b.npy"]) == 0
        assert rb"[2J\xe9" in sys.stdout.buffer.getvalue()

    def test_a_terminal_gets_a_progress_bar(self, monkeypatch):
        monkeypatch.setattr(sys, "stderr", io.StringIO())
        sys.stderr.isatty = lambda: True
        assert main(["a.npy", "b.npy"]) == 0
        assert re.search(r"pairs: +\d+%", sys.stderr.getvalue())

    @posix_only
    def test_inputs_are_never_overwritten(self, run):
        os.symlink("named.csv", "soft.png")
        os.link("named.csv", "hard.csv")
        for option in ("--output ./named.csv", "--plot soft.png", "--output hard.csv"):
            assert "is an input" in run.refusal(f"named.csv b.npy {option}")

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ("--output pairs.csv --plot nowhere/out.png", "does not exist"),
            ("--output . --plot out.png", "is a directory"),
            ("--output out.png --plot out.png", "both"),
        ],
    )
    def test_a_bad_destination_stops_both_outputs(self, run, options, message):
        assert message in run.refusal(f"a.npy b.npy {options}")

    def test_a_full_disk_leaves_the_old_files(self, run, monkeypatch):
        Path("pairs.csv").write_text("old")
        write = Path.write_bytes

        def write_little(path, data):
            if write(path, data[:1000]) < len(data):
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(Path, "write_bytes", write_little)
        assert "out.png: No space" in run.refusal("a.npy b.npy --output pairs.csv --plot out.png")

    def test_ctrl_c_leaves_nothing(self, capsys, monkeypatch):
        def interrupt(*_):
            raise KeyboardInterrupt

        before = Command.files()
        monkeypatch.setattr(Path, "replace", interrupt)
        assert main(["a.npy", "b.npy", "--output", "pairs.csv"]) == 130
        assert (Command.files(), *capsys.readouterr()) == (before, "", "")

    @posix_only
    def test_a_link_and_its_permissions_are_kept(self, run):
        Path("private.csv").touch(0o600)
        os.symlink("private.csv", "link.csv")
        run("a.npy b.npy --output link.csv")
        assert len(rows_of("private.csv")) == 4
        assert Path("private.csv").stat().st_mode & 0o777 == 0o600


class TestAsAProcess:
    def test_numpy_alone_reads_npy_and_text(self):
        np.savetxt("b.txt", B)
        absent = ["pandas", "scipy", "matplotlib", "h5py", "safetensors", "ml_dtypes", "tqdm"]
        script = (
            f"import runpy, sys; sys.modules.update(dict.fromkeys({absent}));"
            "runpy.run_module('corrindex_rs', run_name='__main__')"
        )
        out = subprocess.check_output([sys.executable, "-c", script, "a.npy", "b.txt", "--json"])
        assert json.loads(out)["corr_index"] == INDEX

    @posix_only
    def test_a_closed_pipe_ends_it_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([*COMMAND, "a.npy", "b.npy"], stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (done.returncode, done.stderr) == (141, b"")

    @posix_only
    def test_pipes_as_input_and_output(self):
        arguments = ["a.npy", "/dev/stdin", "--output", "/dev/stdout"]
        out = subprocess.check_output(
            [*COMMAND, *arguments], input=pd.DataFrame(B).to_csv(), text=True
        )
        assert out.startswith("a,b,similarity\n0,1,")


def test_the_manual(capsys):
    """Each command prints what the page shows. A ``cat`` creates the file that it shows."""
    page = (Path(__file__).parent.parent / "docs" / "command.md").read_text("utf-8")
    session = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    steps = [step.partition("\n") for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]
    assert len(steps) > 3
    for line, _, shown in steps:
        program, *arguments = shlex.split(line)
        if program == "cat":
            Path(*arguments).write_text(shown, "utf-8")
        else:
            main(arguments)
            assert (program, "".join(capsys.readouterr())) == ("corrindex", shown)


def test_the_readme(capsys, monkeypatch):
    monkeypatch.chdir(Path(__file__).parent.parent)
    line = re.search(r"^\.venv/bin/corrindex (.*)", Path("README.md").read_text("utf-8"), re.M)
    assert main(line[1].split()) == 0
    assert re.search(r"smoking +S2", capsys.readouterr().out)
