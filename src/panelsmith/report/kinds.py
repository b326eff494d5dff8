"""The words in which the shared sections speak of each kind of outcome."""

from dataclasses import dataclass

from panelsmith.report import words
from panelsmith.results.common import Analysis
from panelsmith.results.external import External
from panelsmith.results.regression import Regression
from panelsmith.results.scan import Scan


@dataclass(frozen=True, kw_only=True)
class Wording:
    """The defaults are those of survival; sections name the classes of a classifier themselves."""

    chance: float = 0.5  # the headline of a model that knows nothing
    merit: str | None = None  # what tuning and permutations compare, if not the headline
    higher: str = "patients at higher risk"  # those whom a marker's direction refers to
    total: str = "risk"  # what the points add up to
    feat: str = "ranks patients by risk"
    fit: str = "Cox regression"
    intervals: str = "of Wilson type"


def wording(record: Analysis) -> Wording:
    target = None
    match record:
        case Regression() | Scan():
            target = record.target
        case External() if record.agreement:
            target = record.outcome
    if target is None:
        return Wording()
    target = words.short(target)
    return Wording(
        chance=0.0,
        merit="signed squared correlation",
        higher=f"samples with a higher {target}",
        total=target,
        feat=f"predicts {target}",
        fit="linear regression",
        intervals="normal in the logarithm of the error, or of the share left unexplained",
    )
