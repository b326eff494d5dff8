"""Sphinx's settings. The reference pages are written here, from the options and the docstrings."""

import inspect
from itertools import groupby
from pathlib import Path

import typer

import panelsmith as ps
from panelsmith.cli.commands import app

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


def commands():
    yield "# Every command and flag\n\nEach flag is also a keyword in Python, with `_` for `-`.\n"
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        flags = [each for each in command.params if each not in arguments]
        usage = " ".join(["panelsmith", name, *(each.metavar or each.name for each in arguments)])
        yield f"## {name}\n\n{command.help}\n\n```text\n{usage}\n```\n"
        headings = list(dict.fromkeys(each.rich_help_panel for each in flags))
        flags.sort(key=lambda each: headings.index(each.rich_help_panel))
        for heading, group in groupby(flags, lambda each: each.rich_help_panel):
            yield f"| {heading} | |\n|---|---|"
            for each in group:
                typed = f"{each.opts[0]} {each.metavar or ''}".strip()
                yield "| `{}` | {} |".format(*(cell(text) for text in (typed, each.help)))
            yield ""


def cell(text):
    return text.replace("|", r"\|")


def functions():
    yield "Every function and class\n========================\n"
    for name in ps.__all__:
        if inspect.isclass(found := getattr(ps, name)):
            yield f".. autoclass:: panelsmith.{name}\n   :members:\n"
        elif callable(found):
            yield f".. autofunction:: panelsmith.{name}\n"


generated = Path(__file__).with_name("generated")
generated.mkdir(exist_ok=True)
(generated / "commands.md").write_text("\n".join(commands()), "utf-8")
(generated / "functions.rst").write_text("\n".join(functions()), "utf-8")
