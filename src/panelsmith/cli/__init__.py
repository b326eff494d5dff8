"""The command line."""

from panelsmith.cli.commands import app


def main() -> None:
    app(prog_name="panelsmith")
