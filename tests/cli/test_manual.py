"""The commands that the manual and the README show."""

import re
import shlex
from pathlib import Path

import pytest
from corrindex_rs._cli import main

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", ["command.md", "files.md"])
def test_the_manual(name, capsys):
    """Each command prints what the page shows. A ``cat`` creates any file that is absent."""
    page = (DOCS / name).read_text("utf-8")
    session = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    steps = [step.partition("\n") for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]
    assert len(steps) > 3
    for line, _, shown in steps:
        program, *arguments = shlex.split(line)
        if program == "cat" and Path(*arguments).exists():
            assert Path(*arguments).read_text("utf-8") == shown
        elif program == "cat":
            Path(*arguments).write_text(shown, "utf-8")
        else:
            main(arguments)
            assert (program, "".join(capsys.readouterr())) == ("corrindex", shown)


def test_the_manual_has_every_option(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help", "--version"}
    pages = "".join((DOCS / name).read_text("utf-8") for name in ("command.md", "files.md"))
    cells = re.findall(r"^\| (`--.*?) \|", pages, re.MULTILINE)
    assert set(re.findall(r"--[a-z-]+", " ".join(cells))) == options


def test_the_readme(capsys, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    line = re.search(r"^\.venv/bin/corrindex (.*)", Path("README.md").read_text("utf-8"), re.M)
    assert main(line[1].split()) == 0
    assert re.search(r"smoking +S2", capsys.readouterr().out)
