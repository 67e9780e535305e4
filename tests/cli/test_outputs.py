"""What the command writes, and how it behaves as a process."""

import errno
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
from cli_support import COMMAND, INDEX, A, B, Command, posix_only, rows_of
from corrindex_rs._cli import main


class TestOutputs:
    NAMES = ("=1+1", "$x$", "@a,\x1b[2Jé")

    @pytest.fixture(autouse=True)
    def named(self, folder):
        pd.DataFrame(A, columns=self.NAMES).to_csv("named.csv", index=False)

    @pytest.mark.parametrize(("name", "separator"), [("pairs.csv", ","), ("pairs.tsv", "\t")])
    def test_labels_in_a_table_are_not_formulas(self, run, name, separator):
        run(f"named.csv b.npy --output {name}")
        header, *rows = rows_of(name, delimiter=separator)
        assert header == ["a", "b", "similarity", "correlation"]
        assert [row[0] for row in rows] == ["'=1+1", "$x$", r"'@a,\x1b[2Jé"]
        assert [float(row[2]) for row in rows] == ci.match(A, B).similarity.tolist()

    @pytest.mark.parametrize(("name", "separator"), [("pairs.csv", ","), ("pairs.tsv", "\t")])
    @pytest.mark.parametrize("label", ["a;=b", "a,+b", "a\t=b", "a\n@b", 'a; "=b', "a;b,c"])
    def test_no_locale_finds_a_formula_in_a_label(self, run, name, separator, label):
        pd.DataFrame(A, columns=[label, "y", "z"]).to_csv("named.csv", index=False)
        run(f"named.csv named.csv --output {name}")
        assert [len(row) for row in rows_of(name, delimiter=separator)] == [4] * 4
        for other in ",;\t":
            cells = [cell for row in rows_of(name, delimiter=other) for cell in row]
            assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+@"))]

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
    def test_npy_and_text_need_no_heavy_library(self):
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
        assert out.startswith("a,b,similarity,correlation\n0,1,")

    @posix_only
    @pytest.mark.parametrize(
        "ending", ["/dev/stdout >> log", "log >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log"]
    )
    def test_a_redirection_keeps_what_its_file_held(self, ending):
        Path("log").write_text("before\n")
        subprocess.check_output(f"{shlex.join(COMMAND)} a.npy b.npy --output {ending}", shell=True)
        assert Path("log").read_text().startswith("before\na,b,similarity,correlation\n")
        assert ("CorrIndex" in Path("log").read_text()) == (" >>" in ending)
