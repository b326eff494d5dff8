"""Stretches of a reference genome, from a FASTA file that is plain or compressed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from panelsmith import progress
from panelsmith.errors import InputError
from panelsmith.io.parsing.files import opened
from panelsmith.io.positions import build_in, chromosome_named, one_build

Stretch = tuple[str, int, int]
"""A chromosome, and its first and last base counted from 1."""

LEAST_CPGS = 0.5
"""Of measured sites: errors of mapping lose a few, while another build keeps one in fifty."""

_BLOCK_BYTES = 1 << 22
_BLANKS = (b"\n", b"\r", b" ", b"\t")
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
    current = None
    for chromosome, first, bases in read_bases(path, "Reading the genome"):
        if chromosome != current:
            waiting = {each for each in waiting if each[0] != current}
            current = chromosome
        for each in [each for each in waiting if each[0] == chromosome]:
            _, start, end = each
            own = found.setdefault(each, bytearray(b"N" * max(1 - start, 0)))
            own += bases[max(start - first, 0) : max(end - first + 1, 0)]
            if end < first + len(bases):
                waiting.remove(each)
        if not waiting:
            break
    return {
        each: bases.decode("ascii", "replace").upper().ljust(each[2] - each[1] + 1, "N")
        for each, bases in found.items()
    }


def read_bases(path: Path, step: str) -> Iterator[tuple[str, int, bytes]]:
    """Give the genome in blocks, each with its chromosome and the position of its first base.

    Letters keep their case. ``step`` says, for the display of progress, what they are read for.
    """
    chromosome = ""
    position = 1
    with opened(path) as contents, progress.step(step, 1) as advance:
        done = 0.0
        while block := contents.read(_BLOCK_BYTES):
            if block.rfind(b">") > block.rfind(b"\n"):  # it ends within a heading
                block += contents.stream.readline()
            for k, text in enumerate(block.split(b">") if b">" in block else [block]):
                if k:
                    heading, _, text = text.partition(b"\n")
                    name = heading.decode("ascii", "replace").split()
                    chromosome = chromosome_named(name[0]) if name else ""
                    position = 1
                for blank in _BLANKS:  # several times faster than bytes.translate
                    text = text.replace(blank, b"") if blank in text else text
                if chromosome and text:
                    yield chromosome, position, text
                position += len(text)
            advance(contents.fraction - done)
            done = contents.fraction
