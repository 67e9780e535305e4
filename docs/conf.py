"""How Sphinx builds the manual. Run `scripts/docs`."""

import sys
from pathlib import Path

import corrindex_rs

sys.path.insert(0, str(Path(__file__).parent / "_extensions"))

project = "corrindex_rs"
release = corrindex_rs.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
    "plain_markdown",
]
exclude_patterns = ["_build"]
templates_path = ["_templates"]

# Links name headings as they do on GitHub.
myst_heading_anchors = 3
# Only dashes are made typographic. Curly quotes would spoil values such as "cosine".
smartquotes_action = "D"

# In a docstring, a name in single backticks is a link if it is public, and plain code if not.
default_role = "py:obj"
# The examples' docstrings name functions without their package.
rst_prolog = ".. currentmodule:: corrindex_rs"
add_module_names = False
# The docstrings give the types in words, which are shorter than the annotations.
autodoc_typehints = "none"
# Users get results from the calls, and never construct them.
autodoc_class_signature = "separated"
# These two settings let several names share one description.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
# Some file systems would not tell the page of `Match` from that of `match`.
autosummary_filename_map = {
    f"corrindex_rs.{name}": f"corrindex_rs.{name}-class"
    for name in ("Chance", "Consensus", "Match", "Nearest")
}

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    # Every script is run, except the one that needs torch.
    "filename_pattern": r"^(?!.*train_separator)",
    "within_subsection_order": "ExampleTitleSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "notebook_extensions": set(),
    "show_signature": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    # Each page of the reference lists the examples that use it.
    "doc_module": ("corrindex_rs",),
    "backreferences_dir": "reference/examples",
    "default_thumb_file": str(Path(__file__).parent / "_static" / "no_picture.png"),
}

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
copybutton_exclude = ".linenos, .gp, .go"
