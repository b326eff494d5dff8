"""Every primer and probe that a template allows, each with a penalty for what it lacks.

The limits are those of published guides to MSP and MethyLight. A penalty of 1 is about as bad as
a primer that melts two degrees off its aim; the weights are judgement, and none was fitted.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.msp.bisulfite import reverse_complement
from panelsmith.msp.templates import Template
from panelsmith.msp.thermodynamics import melting_temperature

# Converted DNA is poor in G and C, so oligos are longer than in other PCR.
PRIMER_LENGTHS = range(20, 37)
PROBE_LENGTHS = range(18, 37)
PRIMER_TM = (54.0, 58.0, 63.0)  # the least, the aim and the most, in degrees C
_PROBE_TM = (54.0, 66.0, 72.0)  # it must be bound before the primers are extended
THREE_PRIME = 3  # a primer has the C of a CpG among so many last bases
LEAST_CONVERTED = 3  # Cs outside CpGs, in a primer
_ENOUGH_CPGS = 3
_ENOUGH_CONVERTED = 5
_NEAR_END = 8  # bases from the 3' end, where a mismatch still hinders the polymerase
_USUAL_LENGTH = 26
# Runs of one base, on which a polymerase slips or G stacks: the lengths that cost and that fail.
_RUNS = {"[AT]": (6, 9), "[GC]": (4, 5)}
_LENGTHS_KEPT = 3  # for each 3' end of a primer


@dataclass(frozen=True, eq=False)
class Oligos:
    """Oligos that bind ``bases[starts:stops]`` of a template, the lowest penalty first."""

    starts: Ints
    stops: Ints
    sequences: np.ndarray
    tms: Floats
    penalties: Floats

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


def count_in(mask: Bools, starts: Ints, stops: Ints) -> Ints:
    """Count the marked bases of each span."""
    before = np.append(0, np.cumsum(mask))
    return np.asarray(before[stops] - before[starts])


def primers(template: Template, amplicon: int, *, reverse: bool) -> Oligos:
    """Find the primers that end on a CpG and cover converted Cs, within reach of the marker.

    A forward primer reads as the template does, and a reverse one is its reverse complement.
    """
    starts, stops = _spans(template, amplicon, PRIMER_LENGTHS)

    def at_end(mask: Bools, n_bases: int) -> Ints:
        if reverse:
            return count_in(mask, starts, starts + n_bases)
        return count_in(mask, stops - n_bases, stops)

    cpgs = count_in(template.cpgs, starts, stops)
    converted = count_in(template.converted, starts, stops)
    past_cpg = sum(at_end(template.cpgs, k) == 0 for k in range(1, THREE_PRIME + 1))
    allowed = (past_cpg < THREE_PRIME) & (converted >= LEAST_CONVERTED)
    penalties = (
        0.5 * past_cpg
        + 1.5 * np.maximum(_ENOUGH_CPGS - cpgs, 0) ** 2
        + 0.75 * np.maximum(_ENOUGH_CONVERTED - converted, 0)
        + 1.0 * (at_end(template.converted, _NEAR_END) == 0)
        + 0.1 * np.maximum(stops - starts - _USUAL_LENGTH, 0)
        + _off_marker(template, starts, stops)
    )
    antisense = np.full(len(starts), reverse)
    found = _oligos(template, starts, stops, antisense, penalties, allowed, PRIMER_TM)
    return _best_of_each(found, found.starts if reverse else found.stops)


def probes(template: Template, amplicon: int) -> Oligos:
    """Find the hydrolysis probes, each on the strand that gives it no G at its 5' end.

    A G there quenches the dye. Of two such strands, the one with more C than G is brighter.
    """
    starts, stops = _spans(template, amplicon, PROBE_LENGTHS)
    letters = np.array(list(template.bases))
    as_sense = letters[starts] != "G"
    antisense = letters[stops - 1] != "C"
    cpgs = count_in(template.cpgs, starts, stops)
    converted = count_in(template.converted, starts, stops)
    penalties = (
        0.75 * np.maximum(_ENOUGH_CPGS - cpgs, 0) ** 2
        + 0.5 * np.maximum(LEAST_CONVERTED - converted, 0)
        + 0.2 * np.maximum(stops - starts - _USUAL_LENGTH, 0)
        + 0.75 * _off_marker(template, starts, stops)
        + 1.0 * ~antisense  # a converted strand has more G than C
    )
    return _oligos(template, starts, stops, antisense, penalties, as_sense | antisense, _PROBE_TM)


def _spans(template: Template, amplicon: int, lengths: range) -> tuple[Ints, Ints]:
    """List the spans that nothing blocks, and that share a product with a CpG of the marker."""
    size = len(template.bases)
    starts = np.repeat(np.arange(size), len(lengths))
    stops = starts + np.tile(lengths, size)
    inside = stops <= size
    starts = starts[inside]
    stops = stops[inside]
    reach = np.clip([stops - amplicon, starts + amplicon], 0, size)
    usable = (count_in(template.own, *reach) > 0) & (count_in(template.blocked, starts, stops) == 0)
    return starts[usable], stops[usable]


def _off_marker(template: Template, starts: Ints, stops: Ints) -> Floats:
    """Penalise reading other CpGs than the marker's, and most those known not to follow it."""
    others = count_in(template.cpgs & ~template.own, starts, stops)
    return np.asarray(
        6.0 * (count_in(template.own, starts, stops) == 0)
        + 0.25 * others
        + 10.0 * count_in(template.discordant, starts, stops)
    )


def _oligos(
    template: Template,
    starts: Ints,
    stops: Ints,
    antisense: Bools,
    penalties: Floats,
    allowed: Bools,
    tm_range: tuple[float, float, float],
) -> Oligos:
    """Spell the allowed spans, and keep those that melt within the range and have no long run."""
    for base, (long, too_long) in _RUNS.items():
        penalties = penalties + 0.75 * _count_runs(template, base, long, starts, stops)
        allowed = allowed & (_count_runs(template, base, too_long, starts, stops) == 0)
    starts = starts[allowed]
    stops = stops[allowed]
    spans = zip(starts.tolist(), stops.tolist(), antisense[allowed], strict=True)
    size = len(template.bases)
    facing = reverse_complement(template.bases)
    sequences = [
        facing[size - stop : size - start] if turned else template.bases[start:stop]
        for start, stop, turned in spans
    ]
    tms = np.array([melting_temperature(each) for each in sequences])
    least, aim, most = tm_range
    penalties = penalties[allowed] + 0.5 * np.abs(tms - aim)
    found = Oligos(starts, stops, np.array(sequences, object), tms, penalties)
    found = found.take((tms >= least) & (tms <= most))
    return found.take(np.argsort(found.penalties, stable=True))


def _count_runs(template: Template, base: str, length: int, starts: Ints, stops: Ints) -> Ints:
    """Count the places in each span from which one base is repeated to this length."""
    runs = re.finditer(rf"(?=({base})\1{{{length - 1}}})", template.bases)
    begins = np.isin(np.arange(len(template.bases)), [run.start() for run in runs])
    return count_in(begins, starts, stops - length + 1)


def _best_of_each(found: Oligos, ends: Ints) -> Oligos:
    """Keep the best few primers of each 3' end, so that pairs do not number in millions."""
    order = np.argsort(ends, stable=True)
    rank = np.arange(len(order)) - np.searchsorted(ends[order], ends[order])
    return found.take(np.sort(order[rank < _LENGTHS_KEPT]))
