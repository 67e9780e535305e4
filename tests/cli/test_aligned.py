"""``--aligned``, ``--array``, ``--skip-mode``, and a stacked array of runs."""

import errno
from pathlib import Path

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from cli_support import GENES, INDEX, SHUFFLE, A, B, C, lines, rows_of
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

ALIGNED_B = B[:, [1, 2, 0]] * [1, 1, -1]


def frame(name):
    return pd.read_csv(name, index_col=0)


def listing(folder="out"):
    return sorted(path.name for path in Path(folder).iterdir())


def test_shuffled_admixture_runs_agree_column_by_column(run):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([0.3] * 4, 30)
    runs = [0.98 * truth + 0.02 * rng.dirichlet([1] * 4, 30) for _ in range(5)]
    for at, shares in enumerate(runs):
        np.savetxt(f"run{at}.4.Q", shares[:, rng.permutation(4)])
    files = " ".join(f"run{at}.4.Q" for at in range(5))
    assert run.json(f"{files} --aligned out")["stability"] == pytest.approx(
        run.json(files)["stability"]
    )
    *aligned, mean = (
        np.loadtxt(f"out/{name}", delimiter=",")
        for name in sorted(listing(), key=lambda n: n == "mean.csv")
    )
    order = ci.match(aligned[0], runs[0]).b
    assert [table.tolist() for table in aligned] == [shares[:, order].tolist() for shares in runs]
    assert mean == pytest.approx(np.mean(aligned, 0))


def test_two_arrays_keep_their_magnitudes_and_types(run):
    np.save("b", B.astype("f4"))
    assert "Aligned in out: a.npy, b.npy" in run("a.npy b.npy --aligned out")
    assert np.array_equal(np.load("out/a.npy"), A)
    assert np.load("out/b.npy").tobytes() == ALIGNED_B.astype("f4").tobytes()


@pytest.mark.parametrize(
    "options", [{"signed": True}, {"metric": "euclidean"}, {"threshold": 0.98}]
)
def test_the_files_are_what_the_library_aligns(run, options):
    words = " ".join(f"--{name} {value}" for name, value in options.items()).replace("True", "")
    run(f"b.npy c.npy {words} --aligned out")
    expected = ci.align(B, C, scale=False, **options)
    assert np.array_equal(np.load("out/c.npy"), expected)
    assert np.array_equal(np.load("out/b.npy"), np.pad(B, [(0, 0), (0, expected.shape[1] - 3)]))


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 2**32), st.integers(2, 4), st.booleans(), st.booleans())
def test_copies_in_any_order_and_signs_come_out_alike(
    run, tmp_path_factory, seed, count, in_rows, is_complex
):
    rng, out = np.random.default_rng(seed), tmp_path_factory.mktemp("aligned")
    truth = A + 1j * B if is_complex else A
    for at in range(count):
        signs = np.exp(2j * rng.random(3)) if is_complex else rng.choice([-1, 1], 3)
        table = pd.DataFrame(truth * signs * (at + 1), GENES, list("xyz"))
        table = table.iloc[rng.permutation(8), rng.permutation(3)]
        (table.T if in_rows else table).to_csv(f"{at}.csv")
    files = " ".join(f"{at}.csv" for at in range(count))
    run(f"{files} --aligned '{out}'" + " --rows" * in_rows)
    first, *others = (
        frame(out / f"{at}.csv").astype(object).astype(complex) for at in range(count)
    )
    assert sorted(first.columns if in_rows else first.index) == GENES
    for scale, other in enumerate(others, 2):
        assert [*other.index, *other.columns] == [*first.index, *first.columns]
        assert other.to_numpy() == pytest.approx(first.to_numpy() * scale)


def test_every_column_of_labels_is_kept_and_stays_text(run):
    labels = ["=1+1", *GENES[1:]]
    pd.DataFrame(A, labels).to_csv("a.csv")
    table = pd.DataFrame(B, pd.Index(labels, name="gene"), ["@u", "v", "w"])
    table.assign(group=list("ppppqqqq")).iloc[SHUFFLE].to_csv("b.tsv", sep="\t")
    run("a.csv b.tsv --aligned out")
    header, first, *_ = rows_of("out/b.csv")
    assert (header, first[:2]) == (["gene", "group", "v", "w", "'@u"], ["'=1+1", "p"])
    assert [list(map(float, row[2:])) for row in rows_of("out/b.csv")[1:]] == ALIGNED_B.tolist()


@pytest.mark.parametrize("files", ["a.csv b.csv", "a.csv b.csv a.csv"])
def test_an_inner_join_loses_no_row_and_no_component(run, files):
    pd.DataFrame(A, GENES, list("xyz"))[:6].to_csv("a.csv")
    given = pd.DataFrame(B, GENES, list("uvw")).assign(rare=[0] * 6 + [0.5, 0.25])
    given.iloc[SHUFFLE].to_csv("b.csv")
    written = run.json(f"{files} --join inner --drop none --aligned out")["aligned"]
    a, b = frame(written[0]), frame(written[1])
    assert (list(b.index[:6]), b.columns[-1], a.shape) == (GENES[:6], "rare", (6, 4))
    pd.testing.assert_frame_equal(abs(b).loc[GENES, given.columns], abs(given))
    assert (np.diag(a.T @ b[:6])[:3] > 0).all()


def test_labelled_and_sparse_arrays_read_back(run):
    np.savez("labelled", data=A, index=GENES, columns=list("xyz"))
    scipy.sparse.save_npz("sparse", scipy.sparse.csr_array(B))
    run("labelled.npz sparse.npz --aligned out")
    assert np.array_equal(scipy.sparse.load_npz("out/sparse.npz").toarray(), ALIGNED_B)
    pairs = run.json("out/labelled.npz out/sparse.npz")["pairs"]
    assert [(pair["a"], pair["b"]) for pair in pairs] == [("x", 0), ("y", 1), ("z", 2)]


def test_many_sparse_files_and_their_mean_stay_sparse(run):
    # Made dense, each would take 240 MB.
    truth = scipy.sparse.csc_array(([1.0, -2, 3, 4], ([0, 9, 5, 9_999_999], [0, 0, 1, 2])))
    for at, order in enumerate([[0, 1, 2], [2, 0, 1], [1, 0, 2]]):
        scipy.sparse.save_npz(f"fit{at}", truth[:, order] * (-1) ** at)
    run("fit0.npz fit1.npz fit2.npz --aligned out")
    assert listing() == ["fit0.npz", "fit1.npz", "fit2.npz", "mean.npz"]
    for name in listing():
        assert abs(scipy.sparse.load_npz(f"out/{name}") - truth).max() < 1e-15


def test_cp_models_with_a_sparse_mode_are_written_as_arrays(run):
    for at, sign in enumerate([1, -1, 1]):
        scipy.io.savemat(f"fit{at}.mat", {"U": scipy.sparse.csc_array(sign * A), "V": sign * B})
    run("fit0.mat fit1.mat fit2.mat --array U,V --aligned out")
    for name in listing():
        assert np.load(f"out/{name}")["U"] == pytest.approx(A)


@pytest.mark.parametrize("count", [2, 3])
def test_cp_models_keep_their_tensors(run, count):
    rng, tensors = np.random.default_rng(0), []
    for at in range(count):
        order, (s, t) = rng.permutation(3), rng.choice([-1, 1], (2, 3))
        parts = {"w": np.array([2, 3, 5]) * s, "U": A * t, "V": B[:5] * s * t * (at + 1)}
        np.savez(f"fit{at}", **{name: part[..., order] for name, part in parts.items()})
        tensors.append(parts["U"] * parts["w"] @ parts["V"].T)
    run(" ".join(f"fit{at}.npz" for at in range(count)) + " --array w,U,V --aligned out")
    models = [dict(np.load(f"out/{name}")) for name in listing()]
    expected = [*tensors, np.mean(tensors, 0)][: len(models)]
    assert len(models) == {2: 2, 3: 4}[count]
    for model, tensor in zip(models, expected, strict=True):
        assert model["U"] * model["w"] @ model["V"].T == pytest.approx(tensor)
        for mode in "UV":
            assert np.array_equal(np.sign(model[mode]), np.sign(models[0][mode]))


def test_files_of_one_name_get_their_positions(run):
    np.savez("x", a=A, b=B)
    np.save("mean", C)
    run("x.npz:a x.npz:b --aligned out")
    run("a.npy b.npy mean.npy --aligned deep/er")
    assert listing() == ["1-x.npy", "2-x.npy"]
    assert listing("deep/er") == ["1-a.npy", "2-b.npy", "3-mean.npy", "mean.npy"]


def test_nothing_is_overwritten(run):
    assert "a.npy: exists" in run.refusal("a.npy b.npy --aligned .")
    assert "is not a directory" in run.refusal("a.npy b.npy --aligned c.npy")
    assert "another option" in run.refusal("a.npy b.npy --aligned out --output out/b.npy")
    assert not Path("out").exists()


@pytest.mark.parametrize("step", ["write_bytes", "replace"])
def test_the_files_are_written_whole_or_not_at_all(run, monkeypatch, step):
    original, calls = getattr(Path, step), []

    def fail_at_the_second(path, argument):
        calls.append(path)
        if len(calls) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return original(path, argument)

    monkeypatch.setattr(Path, step, fail_at_the_second)
    assert "No space" in run.refusal("a.npy b.npy --aligned new/out")
    assert not Path("new").exists()


@pytest.mark.parametrize("other", ["--top 1", "--index-only", "--method column_max"])
def test_what_gives_no_order_is_refused(run, other):
    assert "--aligned" in run.refusal(f"a.npy b.npy --aligned out {other}", 2)


class TestArray:
    def test_it_names_an_array_in_each_file_that_has_names_and_no_choice(self, run):
        np.savez("x", W=B, H=A)
        assert run.index("a.npy x.npz --array W") == run.index("x.npz:H x.npz --array W") == INDEX
        assert "nothing named 'V'" in run.refusal("a.npy x.npz --array V")

    def test_it_is_refused_where_it_would_do_nothing(self, run):
        Path("b.txt").write_text(lines(B))
        assert "--array is for" in run.refusal("a.npy b.txt --array W", 2)


class TestSkipMode:
    @pytest.fixture(autouse=True)
    def models(self, folder):
        np.savez("x", U=A, V=A[:5], W=A[:4])
        np.savez("y", U=B, V=B[:6], W=B[:4])

    def test_the_advice_leads_to_the_librarys_result(self, run):
        line = "x.npz y.npz --array U,V,W"
        assert "pass --skip-mode 2 for" in run.refusal(line)
        expected = ci.match([A, A[:5], A[:4]], [B, B[:6], B[:4]], skip_mode=1).score
        assert run.json(f"{line} --skip-mode 2 --plot p.png --aligned out")["score"] == expected
        assert np.array_equal(abs(np.load("out/y.npz")["V"]), abs(ALIGNED_B[:6]))
        assert run.json(f"x.npz {line} --skip-mode 2 --plot p.png --aligned all")["score"][0][
            2
        ] == pytest.approx(expected)
        assert run.index(f"{line} --skip-mode 2,3") == INDEX
        assert len(run.json(f"{line} --skip-mode 2 --top 1")["pairs"]) == 3

    @pytest.mark.parametrize(
        ("line", "status", "message"),
        [
            ("x.npz x.npz --array U,V --skip-mode 0", 2, "from 1"),
            ("x.npz x.npz --array U,V --skip-mode 3", 1, "has 2 modes"),
            ("x.npz x.npz --array U,V --skip-mode 1,2", 1, "leaves none"),
            ("a.npy b.npy --skip-mode 1", 1, "is for CP models"),
        ],
    )
    def test_modes_that_cannot_be_skipped(self, run, line, status, message):
        assert message in run.refusal(line, status)


class TestStackedRuns:
    @pytest.mark.parametrize("in_rows", [False, True])
    @pytest.mark.parametrize("count", [2, 3])
    def test_they_are_as_many_files(self, run, in_rows, count):
        runs = np.stack([A, B, C[:, :3]][:count])
        np.save("runs", runs.swapaxes(1, 2) if in_rows else runs)
        found = run.json("runs.npy --aligned out" + " --rows" * in_rows)
        expected = ci.consensus(list(runs), scale=False)
        assert found["files"][:2] == ["runs.npy[0]", "runs.npy[1]"]
        assert found["stability"] == pytest.approx(expected.stability)
        for name, values in (("runs", expected.aligned), ("mean", expected.mean)):
            written = np.load(f"out/{name}.npy")
            assert (written.swapaxes(-1, -2) if in_rows else written) == pytest.approx(
                np.array(values)
            )

    def test_the_report_on_many_is_short(self, run):
        np.savez("x", draws=A + 0.1 * np.random.default_rng(0).standard_normal((60, 8, 3)), b=B)
        report = run("x.npz:draws --plot p.png").splitlines()
        assert report[0] == "x.npz:draws  60 runs, each of 3 components of length 8"
        assert len(report) < 20

    def test_faults_name_the_run(self, run):
        np.save("runs", np.stack([A, np.where(B > 9, np.nan, B)]))
        np.save("one", A[None])
        assert "runs.npy[1]: the array has a NaN" in run.refusal("runs.npy")
        assert "has 1 run" in run.refusal("one.npy")
        assert "give it alone" in run.refusal("a.npy one.npy")
