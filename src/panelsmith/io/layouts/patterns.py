"""Finding columns by pattern, for the known layouts and for ``--values``."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from panelsmith.errors import InputError, listing

_PUNCTUATION = " ._-:"
# `*` or `.*` at either end of a pattern, as in a shell. After a class or an escape it repeats.
_WILDCARD = re.compile(r"^\^?(\.[*+]|\*)|((?<!\\)\.[*+]|(?<!\\[A-Za-z])(?<![\])])\*)\$?$")


@cache
def whole(pattern: str) -> re.Pattern[str]:
    """A layout's pattern, for ``fullmatch``; punctuation around the name does not count."""
    spaced = pattern.replace(" ", r"[\W_]*")
    return re.compile(rf"\W*(?:{spaced})\W*" if pattern else "(?!)", re.IGNORECASE)


def first_of(columns: Iterable[str], patterns: Iterable[str]) -> str | None:
    """The first column that fits the first pattern which any column fits."""
    names = list(columns)
    return next((n for pattern in patterns for n in names if whole(pattern).fullmatch(n)), None)


def implied_values(header: Sequence[str], pattern: str) -> dict[int, str]:
    """Find the columns that a layout's pattern picks, and their samples' names, if it has any."""
    found = enumerate(map(whole(pattern).fullmatch, header))
    return {i: (match[1] or "") if match.re.groups else "" for i, match in found if match}


def chosen_values(header: Sequence[str], pattern: str, *, one_sample: bool) -> dict[int, str]:
    """Find the columns that ``--values`` picks, and their samples' names.

    A sample's name is the pattern's first group, else what is left of the column's name without a
    prefix or suffix that matched, else that whole name. It is empty where a file of
    ``one_sample`` has a column of just that name.
    """
    if one_sample and (exact := _columns_named(header, pattern)):
        return dict.fromkeys(exact[:1], "")
    regex = _typed(pattern)
    found = {i: match for i, name in enumerate(header) if (match := regex.search(name))}
    if not found:
        raise InputError(f"--values {pattern!r} matches none of {listing(header, 20)}.")
    if regex.groups:
        names = {i: (match[1] or "").strip() for i, match in found.items()}
        if len(set(names.values()) - {""}) == len(names):
            return names
    elif len({match[0].casefold() for match in found.values()}) == 1:
        # Prefixes first: `Intensity` means `Intensity K1`, and not `LFQ intensity K1` too.
        for affixed in (_after, _text_before):
            if names := {i: rest for i, match in found.items() if (rest := affixed(match))}:
                return names
    return {i: header[i] for i in found}


def _columns_named(header: Sequence[str], name: str) -> list[int]:
    plain = re.sub(r"[\W_]+", " ", name).strip()
    return [i for i, column in enumerate(header) if whole(plain).fullmatch(column)]


def _typed(pattern: str) -> re.Pattern[str]:
    """A user's regular expression, whose spaces also match the dots that R puts for them."""
    bare = _WILDCARD.sub("", pattern)
    spaced = re.sub(r"(\[[^\]]*\])|\\? ", lambda part: part[1] or "[ ._]", bare)
    try:
        return re.compile(spaced, re.IGNORECASE)
    except re.error as error:
        raise InputError(
            f"--values {pattern!r} is a faulty regular expression ({error}); write it like "
            "'LFQ intensity (.+)', with brackets around the sample's name."
        ) from None


def _after(match: re.Match[str]) -> str:
    """What follows a prefix, if punctuation sets it off: `K` is no prefix of `K101`."""
    name = match.string
    end = match.end()
    set_off = end > 0 and not name[end - 1 : end + 1].isalnum()
    return name[end:].lstrip(_PUNCTUATION) if match.start() == 0 and set_off else ""


def _text_before(match: re.Match[str]) -> str:
    name = match.string
    start = match.start()
    set_off = start > 0 and not name[start - 1 : start + 1].isalnum()
    return name[:start].rstrip(_PUNCTUATION) if match.end() == len(name) and set_off else ""
