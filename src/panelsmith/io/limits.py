"""Sizes beyond which input is refused. Each lies well above real use."""

from contextlib import suppress
from pathlib import Path

import psutil

from panelsmith.errors import InputError

MAX_LINE_BYTES = 128 << 20
MAX_COLUMNS = 10_000_000
MAX_TEXT_CELLS = 200_000_000
MAX_WHOLE_BYTES = 2 << 30
"""For what cannot be streamed: workbooks, UTF-16 text, a series' metadata, gzipped containers."""

MAX_EXPANSION = 250
EXPANSION_FLOOR = 256 << 20
"""Below this, a file may expand by any factor."""


def available_memory() -> int:
    """Bytes that this process can still take, within its container's limit if it has one."""
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):
        quota = int(Path("/sys/fs/cgroup/memory.max").read_text())
        free = min(free, quota - psutil.Process().memory_info().rss)
    return free


def require_memory(needed: float, name: str, held: int = 0) -> None:
    """Refuse data that needs more bytes than are free; ``held`` of them are loaded already."""
    free = available_memory() + held
    if needed > free:
        raise InputError(
            f"{name} needs about {needed / 1e9:.3g} GB of memory, and {free / 1e9:.3g} GB is free. "
            "Close other programs, use a larger machine, or keep fewer samples in the file."
        )


def check_expansion(expanded: int, packed: int, name: str) -> None:
    """Refuse a compressed file that grows as no table of measurements does."""
    if expanded > max(EXPANSION_FLOOR, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} expands to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is real data, decompress it and give the plain file."
        )
