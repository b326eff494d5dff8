"""Melting temperatures, hairpins and dimers, from primer3-py at its default conditions.

Those are 50 mM monovalent salt, 1.5 mM magnesium, 0.6 mM dNTPs and 50 nM of the oligo.
"""

from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

from panelsmith.errors import InputError
from panelsmith.msp.bisulfite import reverse_complement

_HOTTEST_HAIRPIN = 47.0  # degrees C, as in Primer3's own designs
# Free energies at 37 degrees C, in cal/mol: the rules of thumb of qPCR. A polymerase extends a
# paired 3' end, so the limit is stricter there.
_STRONGEST_DIMER = -9_000
_STRONGEST_END = -6_000
# An alignment takes a millisecond, so it is made only where so many bases in a row can pair.
_LEAST_RUN = 5
_LEAST_END_RUN = 4
_REMEMBERED = 1 << 16


def require_primer3() -> None:
    """Refuse to design where the extra is not installed."""
    if find_spec("primer3") is None:
        raise InputError(
            "primers needs the package primer3-py, which is licensed under the GPL (version 2 or "
            "later) and so is not installed by default: pip install '.[primers]'."
        )


@cache
def _primer3() -> Any:
    from primer3.thermoanalysis import ThermoAnalysis

    return ThermoAnalysis()


def melting_temperature(oligo: str) -> float:
    return float(_primer3().calc_tm(oligo))


@lru_cache(_REMEMBERED)
def has_hairpin(oligo: str) -> bool:
    return bool(_primer3().calc_hairpin(oligo).tm > _HOTTEST_HAIRPIN)


@lru_cache(_REMEMBERED)
def form_dimer(first: str, second: str) -> bool:
    """Whether two oligos bind each other firmly, anywhere along them."""
    facing = reverse_complement(second)
    runs = (first[k : k + _LEAST_RUN] for k in range(len(first) - _LEAST_RUN + 1))
    if not any(run in facing for run in runs):
        return False
    return bool(_primer3().calc_heterodimer(first, second).dg < _STRONGEST_DIMER)


@lru_cache(_REMEMBERED)
def primes_on(primer: str, other: str) -> bool:
    """Whether a primer's 3' end binds another oligo firmly enough to be extended along it."""
    if primer[-_LEAST_END_RUN:] not in reverse_complement(other):
        return False
    return bool(_primer3().calc_end_stability(primer, other).dg < _STRONGEST_END)
