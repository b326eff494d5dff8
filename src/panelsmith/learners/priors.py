"""``--prior``: what is believed of the coefficients of standardised features, before the data."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from panelsmith.cohort import Names, find_features
from panelsmith.errors import InputError, listing
from panelsmith.learners.chains import Horseshoe, Normal

_LARGEST = 100.0  # mean or SD, in log-odds for one SD of a feature; more must be a mistake
_LEAST_SD = 1e-6
# A comma between two priors, and not the one inside normal(MEAN,SD) or a feature's name.
_SEPARATOR = re.compile(r"(?:(?<=\))|(?<=normal)|(?<=horseshoe))\s*,(?![^(]*\))", re.IGNORECASE)


@dataclass(frozen=True)
class Prior:
    """The prior of each feature's coefficient.

    ``common`` serves every feature but those in ``own``, known by position in the cohort.
    """

    common: Normal | Horseshoe = field(default_factory=Horseshoe)
    own: tuple[tuple[int, Normal], ...] = ()


def priors_for(texts: Names | None, ids: pd.Index) -> list[Prior]:
    """Return a prior for each text that names no feature; those that name one join them all."""
    common, named = parse_priors(texts)
    own: dict[int, Normal] = {}
    for (name, prior), at in zip(named, find_features(ids, [n for n, _ in named]), strict=True):
        if at < 0:
            raise InputError(
                f"--prior names an unknown feature, {name!r}. The features are {listing(ids, 12)}."
            )
        if own.setdefault(int(at), prior) != prior:
            raise InputError(f"--prior gives {name!r} two different priors; keep one.")
    return [Prior(each, tuple(sorted(own.items()))) for each in common or [Horseshoe()]]


def parse_priors(texts: Names | None) -> tuple[list[Normal | Horseshoe], list[tuple[str, Normal]]]:
    """Read the distinct priors for all features, and those for named ones. Needs no data."""
    given = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else texts
    common = []
    named = []
    for text in (p for each in given if each is not None for p in _SEPARATOR.split(str(each))):
        name, equals, form = text.rpartition("=")
        prior = _distribution(form, text)
        if not equals:
            common.append(prior)
        elif name.strip() and isinstance(prior, Normal):
            named.append((name.strip(), prior))
        else:
            raise InputError(
                f"--prior {text!r} is not possible. One feature's prior is a Normal one: "
                "FEATURE=normal(1,0.5)."
            )
    return list(dict.fromkeys(common)), named


def _distribution(form: str, text: str) -> Normal | Horseshoe:
    """Read one distribution's ``form``; ``text`` is the whole prior, for a message."""
    form = "".join(form.lower().split())
    if form in ("horseshoe", "normal"):
        return Horseshoe() if form == "horseshoe" else Normal()
    try:
        if numbers := re.fullmatch(r"normal\((.*),(.*)\)", form):
            mean, sd = map(float, numbers.groups())
            if abs(mean) <= _LARGEST and _LEAST_SD <= sd <= _LARGEST:
                return Normal(mean, sd)
    except ValueError:
        pass
    raise InputError(
        f"--prior {text!r} is not possible. Give horseshoe, normal, normal(MEAN,SD) or "
        f"FEATURE=normal(MEAN,SD), in log-odds for one SD of a feature: MEAN within "
        f"{_LARGEST:g} of 0, and SD from {_LEAST_SD:g} to {_LARGEST:g}."
    )
