"""``validate --prevalence``: a frozen test's calls where the disease is rarer or commoner."""

from dataclasses import replace

from msgspec import structs
from scipy.special import logit

from panelsmith.describe.findings import Findings
from panelsmith.errors import InputError
from panelsmith.model.decisions import BinaryDecision
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.classes import PopulationOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.classes.thresholds import parse_prevalence
from panelsmith.outcomes.classes.utility import parse_comparators, strategies
from panelsmith.resampling.estimate import Metrics


def for_population(model: PanelModel, asked: PopulationOptions) -> PanelModel:
    """Shift a classifier's probabilities, but no call, to the prevalence, if it knows its own."""
    prevalence = parse_prevalence(asked.prevalence)
    decision = model.decision
    if prevalence is None or not isinstance(decision, BinaryDecision):
        return model
    if decision.prevalence:
        in_training = logit(decision.prevalence) - decision.shift
    elif model.population and model.population.of_outcome:
        in_training = logit(model.population.shares[1])
    else:  # its probabilities stay those of training, and never those of another prevalence
        return model
    shifted = {"prevalence": prevalence, "shift": float(logit(prevalence) - in_training)}
    clinical = model.clinical
    if clinical:
        clinical = replace(clinical, decision=structs.replace(clinical.decision, **shifted))
    return replace(model, decision=structs.replace(decision, **shifted), clinical=clinical)


def screening(
    model: PanelModel, outcome: Outcome, metrics: Metrics, asked: PopulationOptions
) -> Findings:
    """Project the validated sensitivity and specificity onto the prevalence, or the model's own."""
    prevalence = asked.prevalence or getattr(model.decision, "prevalence", None)
    tests = parse_comparators(asked.comparator, prevalence)
    if prevalence is None:
        return Findings()
    if len(outcome.classes) != 2:
        raise InputError("--prevalence needs two classes; leave it out.")
    if not {"sensitivity", "specificity"} <= metrics.keys():
        raise InputError("--prevalence needs calls: give the signature an intercept or a cutoff.")
    found = list(strategies(metrics["sensitivity"], metrics["specificity"], prevalence, tests))
    return Findings({"prevalence": prevalence, "screening": found})
