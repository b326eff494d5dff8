"""Long steps announce themselves here; whoever drives the run decides how to show them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def step(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Open a step of ``total`` units; the context's value is called with each amount done."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda _: None)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Send the steps opened inside this block to ``display``."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def inheriting() -> Callable[[], object]:
    """Return an initializer that gives a new thread the present display."""
    return partial(_display.set, _display.get())
