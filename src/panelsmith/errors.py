"""What panelsmith tells users about their input: refusals, and cautions that let a run go on."""

from collections.abc import Iterable
from dataclasses import dataclass


class InputError(ValueError):
    """The input or the usage is at fault. The message names the cause and the fix."""


class NotEstimableError(InputError):
    """The samples are too few, or too alike in outcome, to give an honest estimate."""


@dataclass(frozen=True)
class Notice:
    """A caution for the reader of a result; ``code`` is stable, ``message`` is for people.

    ``results.gravity`` ranks every code. Where the message gives only examples, ``items`` has all.
    """

    code: str
    message: str
    items: tuple[str, ...] = ()


SIMULATED = Notice("simulated", "The data is simulated: it says nothing about real patients.")


def listing(items: Iterable[object], most: int = 6) -> str:
    """Quote the first few items for a message: ``'a', 'b' and 3 more``."""
    texts = [str(item) for item in items]
    shown = ", ".join(repr(text[:60]) for text in texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown
