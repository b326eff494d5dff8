"""Run the tutorials, and put their real output and figures into the pages: make tutorials

A `text` block that follows a block of commands is its output. An image `figures/RUN--NAME.svg` is
the figure NAME of the run that wrote the folder RUN.
"""

import re
import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from typer.testing import CliRunner

from panelsmith.cli.commands import app

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGES = [*sorted((DOCS / "tutorials").glob("*.md")), DOCS / "nesting.md"]
BLOCK = re.compile(r"(```(sh|python)\n(.*?)```\n)(\n```text\n.*?```\n)?", re.S)


def run(commands):
    """What the commands print, without their progress."""
    printed = []
    for line in commands.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line)
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        if program != "panelsmith" or done.exit_code:
            raise RuntimeError(f"{line}\n{done.output}")
        printed += [each for each in done.stdout.splitlines() if each]
    return "\n".join(printed)


def refreshed(page):
    """The page with the output of today's code. Its commands run in the present folder."""

    def with_output(block):
        whole, language, code, shown = block.groups()
        if language == "python":
            exec(code, {})
            return whole
        printed = run(code)
        return f"{whole}\n```text\n{printed}\n```\n" if shown else whole

    return BLOCK.sub(with_output, page.read_text("utf-8"))


def figures(text):
    """Each figure's place in the manual, and where its run wrote it."""
    for name, folder, figure in re.findall(r"figures/((\w+)--([\w-]+\.svg))", text):
        yield DOCS / "figures" / name, Path(folder, "figures", figure)


if __name__ == "__main__":
    for page in PAGES:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            text = refreshed(page)
            page.write_text(text, "utf-8")
            for place, written in figures(text):
                shutil.copy(written, place)
