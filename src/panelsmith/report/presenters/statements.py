"""What each kind of model says of one patient, in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.model import amounts, origin
from panelsmith.model.amounts import AmountDecision
from panelsmith.model.classes import ClassDecision
from panelsmith.model.decisions import POPULATION, BinaryDecision, SurvivalDecision
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.signatures import SCORE, ScoreDecision
from panelsmith.report import words
from panelsmith.report.blocks import Fact
from panelsmith.report.presenters.survival.horizon import probability_head

Predicted = Mapping[Any, Any]
"""One row of the table of ``predict``."""

_MOST_CLASSES = 4
_NONE = np.empty(0)  # scores, where only the names of their columns are wanted


@dataclass(frozen=True, kw_only=True)
class Statement:
    """A patient's ``call``, the numbers behind it, and the ``rule`` that leads from them to it.

    ``up`` and ``down`` say where a reason points, ``unit`` what its effect is measured in, and
    ``usual`` what an input is compared with.
    """

    call: str
    facts: Sequence[Fact]
    rule: str
    up: str = "higher"
    down: str = "lower"
    unit: str
    usual: str = "the median or commonest value in training, or the earliest stage"


def statement(model: PanelModel, row: Predicted) -> Statement:
    """Put into words the ``row`` of a patient who got a call."""
    match model.decision:
        case BinaryDecision() as decision:
            said = _of_two_classes(decision, row)
            return _with_origin(said, row) if model.origin else said
        case ClassDecision() as decision:
            return _of_several_classes(decision, row)
        case SurvivalDecision() as decision:
            return _of_survival(decision, row)
        case AmountDecision() as decision:
            return _of_amount(decision, row)
    assert isinstance(model.decision, ScoreDecision)
    return _of_signature(model.decision, row)


def _of_signature(decision: ScoreDecision, row: Predicted) -> Statement:
    score = f"Score: {words.amount(row[SCORE])}"
    rule = "A signature gives a score, and no probability."
    if decision.cut_off is not None:
        score += f" ({row['call']})"
        rule += f" It is called high above {words.amount(decision.cut_off)}."
    if decision.in_cohort:
        rule += " The score holds only against the samples that were scored with this one."
    return Statement(
        call=score,
        facts=[],
        rule=rule,
        unit="the signature's own units",
        usual="its mean in this cohort" if decision.in_cohort else "the mean in the table",
    )


def _of_two_classes(decision: BinaryDecision, row: Predicted) -> Statement:
    positive = words.brief(decision.positive)
    bounds = [row[name] for name in decision.credible_columns(_NONE, _NONE) if name in row]
    interval = "95% credible: " + " to ".join(map(words.probability, bounds)) if bounds else ""
    probability = words.probability(row[f"probability_{decision.positive}"])
    facts = [Fact(f"Probability of {positive}", probability, interval)]
    if decision.prevalence:
        label = f"Where {100 * decision.prevalence:.3g}% of people have it"
        facts.append(Fact(label, words.probability(row[POPULATION])))
    return Statement(
        call=f"Call: {words.short(row['call'])}",
        facts=facts,
        rule=(
            f"The call is {positive} above a probability of {100 * decision.threshold:.3g}%. That "
            f"probability holds where {positive} is as common as among the training patients."
        ),
        up=positive,
        down=words.brief(decision.negative),
        unit="log-odds",
    )


def _with_origin(said: Statement, row: Predicted) -> Statement:
    """Add the two likeliest origins of a cancer that was detected."""
    if pd.isna(row[origin.SECOND]):
        return said
    labels = {origin.FIRST: "Likeliest origin", origin.SECOND: "Next likeliest origin"}
    facts = [
        Fact(
            f"{label}: {words.brief(row[column])}",
            words.probability(row[f"origin_probability_{row[column]}"]),
            "if it is a cancer",
        )
        for column, label in labels.items()
    ]
    return replace(said, facts=[*said.facts, *facts])


def _of_several_classes(decision: ClassDecision, row: Predicted) -> Statement:
    probabilities = {name: row[f"probability_{name}"] for name in decision.classes}
    likeliest = sorted(probabilities, key=lambda name: -probabilities[name])[:_MOST_CLASSES]
    return Statement(
        call=f"Call: {words.short(row['call'])}",
        facts=[
            Fact(words.brief(each), words.probability(probabilities[each])) for each in likeliest
        ],
        rule=(
            f"The likeliest of {len(probabilities)} classes is called. A sample of a class that "
            "the model never saw also gets one of them."
        ),
        up=words.brief(likeliest[0]),
        down=words.brief(likeliest[1]),
        unit="log-odds between the two likeliest classes",
    )


def _of_survival(decision: SurvivalDecision, row: Predicted) -> Statement:
    head = probability_head(decision.column, words.duration(decision.horizon, decision.unit))
    detail = "" if decision.competing else "free of the event that the model predicts"
    ratio = words.amount(float(np.exp(min(row["risk"], 500))))  # exp overflows past 709
    return Statement(
        call=f"Risk group: {row['call']}",
        facts=[
            Fact(head, words.probability(row[decision.column]), detail),
            Fact("Hazard ratio", ratio, "against the median training patient"),
        ],
        rule=(
            f"The groups are {words.series(decision.group_names, words.MOST_NAMES)}. The "
            "probability holds for patients who are treated as the training patients were."
        ),
        up="higher risk",
        down="lower risk",
        unit="the log hazard ratio",
    )


def _of_amount(decision: AmountDecision, row: Predicted) -> Statement:
    target = words.brief(decision.target)
    interval = f"{words.amount(row[amounts.LOW])} to {words.amount(row[amounts.HIGH])}"
    return Statement(
        call=f"Predicted {target}: {words.amount(row[amounts.PREDICTED])}",
        facts=[Fact(f"{decision.coverage:.0%} prediction interval", interval)],
        rule=f"The true value lies in such an interval for {decision.coverage:.0%} of patients.",
        unit=target,
    )
