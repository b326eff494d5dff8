"""Which rows of a sheet describe which sample."""

import re
from collections import defaultdict
from collections.abc import Iterable

from panelsmith.cohort import text_key
from panelsmith.io.tcga import prefixes_of

Matches = list[list[int]]
"""For each sample, its rows in the sheet."""

_ACCESSION = re.compile(r"(?i)(GSM\d+|[SED]RR\d+)[\W_]|.*?(\d{9,12}_R\d\dC\d\d)")
_PATH = re.compile(r"[/\\].*\.[A-Za-z]\w*$")


def loose_key(name: str) -> str:
    """What an id keeps through R (dots, an X before digits) and Excel (no leading zeros)."""
    key = re.sub(r"[\W_]", ".", text_key(name))
    return re.sub(r"^x?0*(?=\d)", "", key)


def match(samples: list[str | None], ids: Iterable[object]) -> Matches:
    """Match as exactly as possible; a looser spelling never takes another sample's row."""
    exact, loose = defaultdict(list), defaultdict(list)
    claimed = set(samples)
    for row, name in enumerate(ids):
        if isinstance(name, str):
            exact[name].append(row)
            own, *shorter = _keys(name) + _path_ends(name)
            if name not in claimed or prefixes_of(name):
                for key in (own, *(f"{prefix}*" for prefix in shorter)):
                    loose[key].append(row)
    wanted = [_keys(sample) if sample and sample not in exact else [] for sample in samples]
    # Two samples that differ only by what loose spelling ignores cannot be told apart by it.
    spellings = defaultdict(set)
    for sample, keys in zip(samples, wanted, strict=True):
        spellings[keys[0] if keys else None].add(sample)
    matches = []
    for sample, keys in zip(samples, wanted, strict=True):
        if not keys or len(spellings[keys[0]]) > 1:
            matches.append(exact.get(sample or "", []))
            continue
        # Another aliquot of the same vial will do, but not another sample of the patient.
        tries = [keys[0], f"{keys[0]}*"]
        for prefix in keys[1:]:
            tries += [prefix, f"{prefix}*"] if len(prefix) == 16 else [prefix]
        matches.append(next((loose[key] for key in tries if key in loose), []))
    return matches


def _path_ends(name: str) -> list[str]:
    """A sheet may give a file with the folders above it, which its sample's name lacks."""
    if not _PATH.search(name):
        return []
    return [loose_key(name[slash.end() :]) for slash in re.finditer(r"[/\\]", name)]


def _keys(name: str) -> list[str]:
    """An id's loose key, then those of the shorter ids that it contains."""
    shorter = prefixes_of(name)
    if not shorter and (found := _ACCESSION.match(name)):
        shorter = [found[1] or found[2]]
    return list(dict.fromkeys(map(loose_key, [name, *shorter])))
