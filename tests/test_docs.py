"""Every example in the docstrings and the manual runs, and prints what it says."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import corrindex_rs as ci
import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if ">>>" in page.read_text("utf-8")
]


def test_docstrings():
    modules = pkgutil.walk_packages(ci.__path__, "corrindex_rs.")
    names = ["corrindex_rs", *(module.name for module in modules)]
    results = [doctest.testmod(importlib.import_module(name), optionflags=FLAGS) for name in names]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > len(ci.__all__)


@pytest.mark.parametrize("name", [n for n in ci.__all__ if inspect.isclass(getattr(ci, n))])
def test_docstrings_of_methods(name):
    # The public classes claim the package as their module, so `testmod` passes over their methods.
    namespace = {**vars(ci), "np": np}
    runner = doctest.DocTestRunner(optionflags=FLAGS)
    for test in doctest.DocTestFinder().find(getattr(ci, name), module=False, globs=namespace):
        assert runner.run(test).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual(page, tmp_path, monkeypatch):
    # The tutorial saves its figure.
    monkeypatch.chdir(tmp_path)
    blocks = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    test = doctest.DocTestParser().get_doctest(blocks, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=FLAGS).run(test)
    assert failed == 0 < attempted


def test_the_reference_has_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    listed = set(re.findall(r"^   ([\w.]+)$", page, re.MULTILINE))
    public = set(ci.__all__) - {"__version__"}
    for module in ("compat", "paper", "plot"):
        public |= {f"{module}.{name}" for name in getattr(ci, module).__all__}
    assert listed == public


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings]


def test_the_recipes_have_every_example():
    page = (ROOT / "docs" / "recipes.md").read_text("utf-8")
    linked = set(re.findall(r"examples/(\w+\.py)", page))
    assert linked == {script.name for script in ROOT.glob("examples/*.py")}


def test_help_shows_short_signatures():
    modules = ci, ci.compat, ci.plot
    functions = [f for m in modules for n in m.__all__ if inspect.isfunction(f := getattr(m, n))]
    for signature in map(inspect.signature, functions):
        assert len(str(signature)) < 32 * max(len(signature.parameters), 10)
