"""Makes a site of Markdown that must also read well in the repository.

Such Markdown links to files by their paths, and names a function in plain backticks. Here a link
leads to the page that shows its file, and a public name to its page in the reference.
"""

import os
import re
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent
# The pages that start with a file from elsewhere in the repository.
BORROWED = {
    "index": ROOT / "README.md",
    "changelog": ROOT / "CHANGELOG.md",
    "rust": ROOT / "rust" / "core" / "README.md",
}
# The crate has functions and modules with the names of Python's functions.
PAGES_ABOUT_RUST = "architecture", "changelog", "rust"
LINK_TARGET = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
NAME_OR_CALL = re.compile(r"(?:corrindex_rs\.|ci\.)?([\w.]+)(?:\(.*\))?")


def target_in_site(path: Path) -> str:
    """Return how a page links to a file of the repository."""
    for page, borrowed in BORROWED.items():
        if path == borrowed:
            return f"{page}.md"
    if path == ROOT / "examples":
        return "gallery/index.rst"
    if path.parent == ROOT / "examples" and path.suffix == ".py":
        return f"gallery/{path.stem}.rst"
    return Path(os.path.relpath(path, DOCS)).as_posix()


def with_links_in_site(markdown: str, folder: Path) -> str:
    """Rewrite the links of a file that lies in `folder`."""
    return LINK_TARGET.sub(lambda link: target_in_site((folder / link[0]).resolve()), markdown)


def is_markdown(app: Sphinx, page: str) -> bool:
    """Return whether a page is written in Markdown, and so not generated."""
    return Path(app.env.doc2path(page)).suffix == ".md"


def read_page(app: Sphinx, page: str, source: list[str]) -> None:
    """Put any borrowed file in front of a page, and rewrite the links of both."""
    if not is_markdown(app, page):
        return
    source[0] = with_links_in_site(source[0], DOCS)
    if borrowed := BORROWED.get(page):
        app.env.note_dependency(borrowed)
        text = with_links_in_site(borrowed.read_text("utf-8"), borrowed.parent)
        source[0] = f"{text}\n{source[0]}"


def link_public_names(app: Sphinx, tree: nodes.document) -> None:
    """Have code such as `match` or `match(A, B)` looked up in the reference."""
    page = app.env.docname
    if not is_markdown(app, page) or page in PAGES_ABOUT_RUST:
        return
    for code in list(tree.findall(nodes.literal)):
        name = NAME_OR_CALL.fullmatch(code.astext())
        if name and isinstance(code.parent, nodes.paragraph):
            # Sphinx leaves the code as it is if the reference has no such name.
            target = f"corrindex_rs.{name[1]}"
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=target)
            code.parent.replace(code, link)
            link += code


def setup(app: Sphinx) -> None:
    """Register the extension."""
    app.connect("source-read", read_page)
    app.connect("doctree-read", link_public_names)
