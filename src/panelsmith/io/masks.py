"""Which methylation array a list of probes comes from, and which of its probes mislead.

The array is told from the number and the names of its probes. A subset of unknown origin gets the
lists of both 450K and EPIC. Probes on X and Y are masked only where the sheet shows both sexes.
``panelsmith/io/data/README.md`` credits the lists.
"""

import gzip
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith import assays
from panelsmith.arrays import Bools
from panelsmith.clinical.columns.sex import has_both_sexes
from panelsmith.cohort import Cohort
from panelsmith.errors import Notice
from panelsmith.io.positions import are_positions, positions_in

REPLICATES_AVERAGED = "replicates-averaged"
"""The code of the notice that a file had several rows for a probe, as EPICv2's have."""

CROSS_REACTIVE = "cross-reactive"
SNP = "SNP at the CpG"
CONTROL = "SNP or control probe"
SEX = "sex chromosome"

# A SNP belongs to the site, whatever the array; cross-reactivity belongs to the probe's sequence,
# which 27K does not share with its successors. A subset of unknown origin gets every list.
_BOTH = ("450k", "epic")
_CROSS_REACTIVE_LISTS = {"27K": (), "450K": ("450k",), "EPIC": ("epic",), "EPICv2": ("epic",)}
_SNP_LISTS = {"450K": ("450k",), "EPIC": ("epic",)}
_MOST_PROBES = {"27K": 27_578, "450K": 486_000, "EPIC": 870_000}
_FILTERED_450K = 300_000  # the usual filters leave more; fewer probes may be of any array
_NO_LIST = {
    "27K": "There is no list of cross-reactive probes for the 27K array, so none is masked as "
    "such. Common SNPs and sex chromosomes are known only for sites shared with later arrays.",
    "EPICv2": "There is no list of unreliable probes for the EPICv2 array. The probes it shares "
    "with earlier arrays are masked by their lists; its new probes are unchecked.",
}


@dataclass(frozen=True, eq=False)
class Mask:
    """The features to ``keep``, and how many go for each reason (each under its first only)."""

    keep: Bools
    counts: dict[str, int]
    platform: str | None
    notices: tuple[Notice, ...] = ()


def platform_of(feature_ids: Iterable[str]) -> str | None:
    """One of 27K, 450K, EPIC and EPICv2; None for other features, or too few probes to tell."""
    return ProbeIds(feature_ids).platform()


def mask(cohort: Cohort) -> Mask:
    """The default probe mask. X and Y go only where the sample sheet shows both sexes."""
    keep = np.ones(len(cohort.features), dtype=bool)
    if not assays.of(cohort).methylation:
        return Mask(keep, {}, None)
    if are_positions(cohort.features.index):
        return _sequenced(cohort)
    probes = ProbeIds(cohort.features.index)
    platform = probes.platform()
    # A filtered EPICv2 array has EPIC's size; once suffixes are gone only its replicates tell.
    if platform == "EPIC" and any(n.code == REPLICATES_AVERAGED for n in cohort.notices):
        platform = "EPICv2"
    flags = probes.flags(platform)
    if not has_both_sexes(cohort.samples):
        del flags[SEX]
    counts = {}
    for reason, flagged in flags.items():
        if n := int((keep & flagged).sum()):
            counts[reason] = n
        keep &= ~flagged

    notices = []
    if platform in _NO_LIST:
        notices.append(Notice("no-probe-list", _NO_LIST[platform]))
    elif not probes.count:
        message = "The features are not named as Illumina probes, so no probe mask applies."
        notices.append(Notice("no-probe-list", message))
    elif platform is None and counts.keys() & {CROSS_REACTIVE, SNP}:
        message = (
            f"These {probes.count:,} probes do not tell which array they come from, so the lists "
            "of unreliable probes for 450K and for EPIC were both applied."
        )
        notices.append(Notice("platform-unknown", message))
    return Mask(keep, counts, platform, tuple(notices))


def _sequenced(cohort: Cohort) -> Mask:
    """Mask sequenced sites. Reads have no probes that could mislead, so only X and Y may go."""
    keep = np.ones(len(cohort.features), dtype=bool)
    if has_both_sexes(cohort.samples):
        chromosomes = positions_in(cohort.features.index)["chromosome"]
        keep = ~np.asarray(pc.is_in(chromosomes, pa.array(["chrX", "chrY"])))
    return Mask(keep, {} if keep.all() else {SEX: int(np.count_nonzero(~keep))}, None)


class ProbeIds:
    """Feature ids as the lists spell them: in lower case, without EPICv2's suffix."""

    def __init__(self, feature_ids: Iterable[str]) -> None:
        index = pd.Index(feature_ids)
        ids = pa.array(index if index.inferred_type == "string" else index.astype(str), pa.string())
        # pandas 3 keeps long indexes in chunks, which replace_with_mask does not take.
        self.ids = pc.ascii_lower(ids if isinstance(ids, pa.Array) else ids.combine_chunks())
        # Patterns are slow, so they see only the few ids that are not plainly cg and eight digits.
        self.odd = pc.or_(
            pc.invert(pc.starts_with(self.ids, "cg")), pc.not_equal(pc.binary_length(self.ids), 10)
        )
        odd = self.ids.filter(self.odd)
        self.others = pc.replace_substring_regex(odd, r"_[tb][co][12]\d+$", "")
        self.suffixed = not self.others.equals(odd)
        self.ids = pc.replace_with_mask(self.ids, self.odd, self.others)
        self.count = (
            len(self.ids) - len(odd) + int(self._matching(r"^(cg\d{8}$|ch\.\w+\.\d)").sum())
        )

    def platform(self) -> str | None:
        """Name the array that these probes are of, where their number and ids tell."""
        if not self.count:
            return None
        if self.suffixed or self.count > _MOST_PROBES["EPIC"]:
            return "EPICv2"
        if self.count > _MOST_PROBES["450K"]:
            return "EPIC"
        if self.count > _FILTERED_450K:
            return None if self._listed(["not_on_450k"]).any() else "450K"
        return "27K" if self.count == _MOST_PROBES["27K"] else None

    def flags(self, platform: str | None) -> dict[str, Bools]:
        """For each reason to mask, the probes that it applies to."""
        crossing = _CROSS_REACTIVE_LISTS.get(platform or "", _BOTH)
        # Control probes go by their bead address, which means nothing outside an array.
        controls = self._matching(r"^(rs\d+$|ctl_|nv-|\d{8}$)") & (self.count > 0)
        return {
            CROSS_REACTIVE: self._listed(f"cross_reactive_{array}" for array in crossing),
            SNP: self._listed(f"snp_{array}" for array in _SNP_LISTS.get(platform or "", _BOTH)),
            CONTROL: controls,
            SEX: self._listed(["sex"]),
        }

    def _matching(self, pattern: str) -> Bools:
        found = np.zeros(len(self.ids), dtype=bool)
        found[np.asarray(self.odd)] = np.asarray(pc.match_substring_regex(self.others, pattern))
        return found

    def _listed(self, names: Iterable[str]) -> Bools:
        listed = pa.chunked_array([_probe_list(name) for name in names], pa.string())
        return np.array(pc.is_in(self.ids, listed))


@cache
def _probe_list(name: str) -> pa.Array:
    text = gzip.decompress((files(__package__) / "data" / f"{name}.txt.gz").read_bytes()).lower()
    return pc.split_pattern(pa.array([text], pa.string()), "\n").flatten()
