"""Which rows of a sheet describe which sample."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations_with_replacement
from typing import NamedTuple

from panelsmith.cohort import text_key
from panelsmith.io.identifiers import file_stem
from panelsmith.io.tcga import prefixes_of

Matches = list[list[int]]
"""For each sample, its rows in the sheet."""

_ACCESSION = re.compile(r"(?i)(GSM\d+|[SED]RR\d+)[\W_]|.*?(\d{9,12}_R\d\dC\d\d)")
_PATH = re.compile(r"[/\\].*\.[A-Za-z]\w*$")
_WORD = re.compile(r"[^\W_]+")
_SHORT_NUMBER = re.compile(r"\d{1,3}")  # which a longer name may hold as a lane or a replicate
_MOST_WORDS = 16  # at the end of a name or a path, among which an id is looked for


class Part(NamedTuple):
    """Where in a longer name an id stands, and that id's ``places`` in its list."""

    start: int
    stop: int
    places: list[int]


def loose_key(name: str) -> str:
    """What an id keeps through R (dots, an X before digits) and Excel (no leading zeros)."""
    key = re.sub(r"[\W_]", ".", text_key(name))
    return re.sub(r"^x?0*(?=\d)", "", key)


def match(samples: list[str | None], ids: Iterable[object]) -> Matches:
    """Each sample's rows, matched as exactly as can be; a loose spelling takes no other's row."""
    exact = defaultdict(list)
    loose = defaultdict(list)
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


def match_within(samples: list[str], ids: Iterable[object]) -> Matches:
    """Match ids that are part of the samples' names, as in ``Area S1``, or the other way round."""
    names = [name if isinstance(name, str) else "" for name in ids]
    matches = [part.places if part else [] for part in contained(samples, names)]
    if not any(matches):
        for row, part in enumerate(contained(names, samples)):
            for sample in part.places if part else ():
                matches[sample].append(row)
    return matches


def contained(
    names: list[str], ids: Iterable[object], *, numbers: bool = False
) -> list[Part | None]:
    """The id that each name holds between punctuation; None if it holds none, or two apart.

    Short ``numbers`` count only if asked for.
    """
    places = defaultdict(list)
    for place, id in enumerate(ids):
        if id and isinstance(id, str) and (numbers or not _SHORT_NUMBER.fullmatch(id)):
            places[loose_key(id)].append(place)
    found: list[Part | None] = []
    for name in names:
        words = list(_WORD.finditer(name))[-_MOST_WORDS:]
        spans = [(a.start(), b.end()) for a, b in combinations_with_replacement(words, 2)]
        parts = [
            Part(a, b, places[key]) for a, b in spans if (key := loose_key(name[a:b])) in places
        ]
        longest = max(parts, key=lambda part: part.stop - part.start, default=None)
        alone = longest and all(
            part.places == longest.places or longest.start <= part.start < part.stop <= longest.stop
            for part in parts
        )
        found.append(longest if alone else None)
    return found


def _path_ends(name: str) -> list[str]:
    """The keys of a path's endings, and of its file's stem: a sample's name lacks the folders."""
    if not _PATH.search(name):
        return []
    ends = [name[slash.end() :] for slash in re.finditer(r"[/\\]", name)]
    return [loose_key(end) for end in (*ends, file_stem(ends[-1]))]


def _keys(name: str) -> list[str]:
    """An id's loose key, then those of the shorter ids that it contains."""
    shorter = prefixes_of(name)
    if not shorter and (found := _ACCESSION.match(name)):
        shorter = [found[1] or found[2]]
    return list(dict.fromkeys(map(loose_key, [name, *shorter])))
