"""The command line."""

import gc

from panelsmith.cli.commands import app


def main() -> None:
    # The libraries leave some 250,000 objects that live as long as the process. Searching them for
    # cycles again and again, and once more on the way out, would be a fifth of a small run.
    gc.set_threshold(10_000, 10, 100)
    try:
        app(prog_name="panelsmith")
    finally:
        gc.freeze()
