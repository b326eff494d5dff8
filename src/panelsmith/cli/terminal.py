"""What the terminal shows: progress, summaries, and the one place where errors become messages."""

import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import typer

from panelsmith import progress
from panelsmith.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from panelsmith.model.panel_model import PanelModel

INTERRUPTED = 130  # the exit status that shells give to Ctrl-C
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(*lines: str, err: bool = False) -> None:
    """Print users' text as text: no escape sequence, and nothing that the console cannot encode."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    text = _CONTROL.sub("?", "\n".join(lines))
    typer.echo(text.encode(encoding, "replace").decode(encoding), err=err)


def call_counts(table: "pd.DataFrame") -> str:
    """Say how many samples of a table of ``predict`` got each call."""
    from panelsmith.model.prediction import NO_CALL
    from panelsmith.report.words import count

    counts = table["call"].replace("", "scored").value_counts()  # a signature may make no calls
    each = ", ".join(f"{n:,} {call}" for call, n in counts.items())
    samples = count(len(table), "sample")
    if NO_CALL in counts:
        return f"{len(table) - counts[NO_CALL]:,} of {samples} got a call: {each}"
    return f"{samples}: {each}"


def horizon_lines(model: "PanelModel") -> list[str]:
    """Say what time the risks are at: ``--horizon 5`` is five days to a model trained in days."""
    from panelsmith.report.words import duration

    if (timed := model.decision.timed_column()) is None:
        return []
    column, horizon, unit = timed
    return [f"{column} is at {duration(horizon, unit)}."]


@contextmanager
def running(*, quiet: bool) -> Iterator[None]:
    """Show progress on stderr, and turn a refusal into a message and exit status 2."""
    try:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                # Being told to stop then cleans up, as Ctrl-C does.
                previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
                stack.callback(signal.signal, signal.SIGTERM, previous)
            if not quiet:
                stack.enter_context(progress.shown_by(stack.enter_context(_display())))
            yield
    except InputError as error:
        message = str(error)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        message = (
            f"{error.strerror or error}{where}. Nothing was changed; check the path and the disk."
        )
    except MemoryError:
        message = "Out of memory. Use fewer samples (--where), fewer --jobs, or a larger machine."
    except KeyboardInterrupt:
        say("Interrupted; nothing was written.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    else:
        return
    say(f"Error: {message}", err=True)
    raise typer.Exit(2)


@contextmanager
def _display() -> Iterator[progress.Display]:
    """Show each step's progress as a bar or, where stderr is no terminal, as one line."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    text = TextColumn("{task.description}", markup=False)
    columns = text, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bars = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

    said: set[str] = set()

    @contextmanager
    def show(description: str, total: float | None) -> Iterator[progress.Advance]:
        if bars.disable and description not in said:
            said.add(description)
            say(f"{description} ...", err=True)
        task = bars.add_task(description, total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)

    with bars:
        yield show
