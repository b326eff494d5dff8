"""Stretches of a reference genome, from a FASTA file that is plain or compressed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from panelsmith.errors import InputError
from panelsmith.io.parsing.files import opened
from panelsmith.io.positions import build_in, chromosome_named, one_build

Stretch = tuple[str, int, int]
"""A chromosome, and its first and last base counted from 1."""

_BLOCK_BYTES = 1 << 22
_BLANKS = b" \t\r\n"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def check_genome(path: Path, build: str | None) -> None:
    """Refuse what is no FASTA file, or is named for another build, without reading it all."""
    with opened(path) as contents:
        if not contents.start.removeprefix(_BYTE_ORDER_MARK).lstrip().startswith(b">"):
            raise InputError(
                f"{path.name} is not a FASTA file, which begins with >; give --genome the "
                "reference genome, such as hg38.fa.gz."
            )
    one_build({"the data": build, path.name: build_in(path.name)})


def read_stretches(path: Path, wanted: Sequence[Stretch]) -> dict[Stretch, str]:
    """The bases of each, in upper case, with N past the ends of its chromosome.

    The file is read once and never held. Stretches of a chromosome that it lacks are left out.
    """
    found: dict[Stretch, bytearray] = {}
    waiting = set(wanted)
    seen = 0
    current = None
    for chromosome, text in _pieces(path):
        if chromosome != current:
            waiting = {each for each in waiting if each[0] != current}
            current = chromosome
            seen = 0
        if not (here := [each for each in waiting if each[0] == chromosome]):
            if not waiting:
                break
            continue
        bases = text.translate(None, _BLANKS)
        for each in here:
            _, start, end = each
            own = found.setdefault(each, bytearray(b"N" * max(1 - start, 0)))
            own += bases[max(start - 1 - seen, 0) : max(end - seen, 0)]
            if end <= seen + len(bases):
                waiting.remove(each)
        seen += len(bases)
    return {
        each: bases.decode("ascii", "replace").upper().ljust(each[2] - each[1] + 1, "N")
        for each, bases in found.items()
    }


def _pieces(path: Path) -> Iterator[tuple[str | None, bytes]]:
    """Blocks of lines, each with the chromosome that it is of."""
    chromosome = None
    with opened(path) as contents:
        while block := contents.read(_BLOCK_BYTES):
            if block.rfind(b">") > block.rfind(b"\n"):  # it ends within a heading
                block += contents.stream.readline()
            rest, *records = block.split(b">")
            yield chromosome, rest
            for record in records:
                heading, _, text = record.partition(b"\n")
                name = heading.decode("ascii", "replace").split()
                chromosome = chromosome_named(name[0]) if name else None
                yield chromosome, text
