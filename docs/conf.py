"""Sphinx's settings. Reading them also writes the reference pages into generated/."""

import runpy
from pathlib import Path

import panelsmith as ps

project = "panelsmith"
release = ps.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = f"panelsmith {release}"
html_show_copyright = False
myst_heading_anchors = 3
autodoc_typehints = "none"  # the docstrings give them, beside each keyword
autodoc_member_order = "bysource"
autodoc_default_options = {
    "exclude-members": "set_fit_request, set_predict_request, set_score_request"
}
napoleon_use_ivar = True
maximum_signature_line_length = 2_000

generated = Path(__file__).with_name("generated")
generated.mkdir(exist_ok=True)
for name, page in runpy.run_path(str(generated.with_name("reference.py")))["PAGES"].items():
    (generated / name).write_text("\n".join(page()), "utf-8")
