"""Sizes beyond which input is refused, each well above real use, and the memory budget."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePosixPath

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

MIN_MEMORY = 500_000_000
"""Python and its libraries take half of this before any data is read."""

BYTES_A_FEATURE = 350
"""An identifier, with the copies that are made of it while it is checked and written."""

MAKE_ROOM = "Close other programs, raise --memory, or use a larger machine."
CONVERT = (
    "Store it once with `panelsmith convert DATA --out data.h5ad`, and give that file: "
    "it is read from disk in blocks."
)

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
_SIZE = re.compile(r"(?i)(\d+(?:[.,]\d{1,2})?|\d*\.\d+) *(?:([kmgt])(i?))?b?")
_budget: ContextVar[int | None] = ContextVar("budget", default=None)


def parse_memory(memory: str | int | None) -> int:
    """Bytes from ``2GB``, ``1.5 g``, ``512MiB`` or a number of bytes; for None, what is free."""
    if memory is None:
        return available_memory()
    if not (found := _SIZE.fullmatch(str(memory).strip())):
        raise InputError(f"--memory {memory!r} is not a size; write it like 4GB or 800MB.")
    unit = (1024 if found[3] else 1000) ** " kmgt".index((found[2] or " ").lower())
    size = round(float(found[1].replace(",", ".")) * unit)
    if size < MIN_MEMORY:
        raise InputError(
            f"--memory {memory} is too small to work in; give at least {MIN_MEMORY / 1e6:.0f}MB"
            f"{'' if found[2] else ', with its unit, as in 4GB'}."
        )
    return size


@contextmanager
def budget(memory: str | int | None) -> Iterator[None]:
    """Hold what is read inside this block to ``memory``; None leaves the budget as it is."""
    token = _budget.set(_budget.get() if memory is None else parse_memory(memory))
    try:
        yield
    finally:
        _budget.reset(token)


def fits(size: float) -> bool:
    """Whether values should be held in memory. Work on them takes twice as much again."""
    return 3 * size <= min(available_memory(), _budget.get() or float("inf"))


def available_memory() -> int:
    """Bytes that this process can still take, within the limit of its container or batch job."""
    held = psutil.Process().memory_info().rss
    left = [quota - held for quota in (*_cgroup_quotas(), *_slurm_quotas())]
    return int(min([psutil.virtual_memory().available, *left]))


def _cgroup_quotas() -> Iterator[int]:
    """The memory limits of this process's control group and those above, in versions 1 and 2."""
    groups = [PurePosixPath("/")]
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                groups += [PurePosixPath(path), *PurePosixPath(path).parents]
    for group in set(groups):
        for place in (f".{group}/memory.max", f"memory{group}/memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # "max" is no limit
                yield int((_CGROUPS / place).read_text())


def _slurm_quotas() -> Iterator[int]:
    """The memory limit that SLURM states in MiB, even where it enforces it by polling."""

    def stated(name: str) -> int:
        value = os.environ.get(f"SLURM_{name}", "")
        return int(value) if value.isdecimal() else 0

    cores = stated("CPUS_ON_NODE") or stated("CPUS_PER_TASK") or 1
    if mebibytes := stated("MEM_PER_NODE") or stated("MEM_PER_CPU") * cores:
        yield mebibytes << 20


def require_memory(needed: float, name: str, held: int = 0, advice: str = MAKE_ROOM) -> None:
    """Refuse data that needs more bytes than may be taken; ``held`` of them are loaded already."""
    room = available_memory() + held
    why = "is free"
    if (allowed := _budget.get()) is not None and allowed - MIN_MEMORY // 2 < room:
        room = allowed - MIN_MEMORY // 2
        why = "of --memory is left for data"
    if needed > room:
        raise InputError(
            f"{name} needs about {needed / 1e9:.3g} GB of memory, and {room / 1e9:.3g} GB {why}. "
            f"{advice}"
        )


def check_expansion(expanded: int, packed: int, name: str) -> None:
    """Refuse a compressed file that grows as no table of measurements does."""
    if expanded > max(EXPANSION_FLOOR, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} expands to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is real data, decompress it and give the plain file."
        )
