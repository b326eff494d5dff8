"""The command line."""

import gc
import os
import sys

from panelsmith.cli.commands import app
from panelsmith.cli.terminal import INTERRUPTED


def main() -> None:
    # The libraries leave some 250,000 objects that live as long as the process. Searching them for
    # cycles again and again, and once more on the way out, would be a fifth of a small run.
    gc.set_threshold(10_000, 10, 100)
    try:
        app(prog_name="panelsmith")
    except SystemExit as ended:
        if ended.code == INTERRUPTED:  # all is cleaned up, but Python would wait for busy threads
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(INTERRUPTED)
        raise
    finally:
        gc.freeze()
