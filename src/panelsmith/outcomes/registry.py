"""Every kind of outcome."""

from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.model.decisions import Decision
from panelsmith.model.signatures import ScoreDecision
from panelsmith.options.declaration import Options
from panelsmith.outcomes.amounts.outcome import AmountOutcome
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.classes.outcome import ClassOutcome
from panelsmith.outcomes.survival.outcome import SurvivalOutcome

OUTCOMES: tuple[type[Outcome], ...] = (ClassOutcome, SurvivalOutcome, AmountOutcome)


def kind_named(options: Options) -> type[Outcome]:
    """Return the one kind whose options were given. A subclass also takes those of its base."""
    named = [kind for kind in OUTCOMES if options.given(kind.kind)]
    named = [kind for kind in named if not any(kind in other.__bases__ for other in named)]
    if len(named) != 1:
        raise InputError(f"Give either {', or '.join(kind.named_with for kind in OUTCOMES)}.")
    return named[0]


def outcome_for_model(decision: Decision, sheet: Cohort, options: Options) -> Outcome:
    """A new cohort's outcome, as the model that ends in ``decision`` knows it."""
    if isinstance(decision, ScoreDecision):
        return kind_named(options).read(sheet, options)
    own = next(kind for kind in OUTCOMES if isinstance(decision, kind.decisions))
    why = f"does not apply to {own.model_words}, which needs {own.named_with}; leave it out."
    for other in OUTCOMES:
        if not issubclass(own, other):
            options.refuse(other.kind, why)
    return own.for_model(decision, sheet, options)
