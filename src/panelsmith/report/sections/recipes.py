"""Each model in a sentence of the methods paragraph."""

from panelsmith.report import words
from panelsmith.results.classification import Classification, ClassPanel
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.regression import Regression
from panelsmith.results.survival import Survival

_PENALTIES = {"lasso": "an L1 (lasso)", "elastic-net": "an equally mixed L1 and L2 (elastic net)"}
_UNWEIGHTED = {
    "forest": "a random forest of 200 trees with balanced class weights",
    "svm": "a support vector machine with a radial kernel and balanced class weights",
    "boosting": "150 gradient-boosted trees of depth 3",
}


def recipe(name: str, record: PanelAnalysis) -> str:
    procedure, limit = record.procedure, record.procedure.max_panel
    if isinstance(record, ClassPanel):
        limit = None  # it is on all classes together, and has a sentence of its own
    family = "logistic regression with balanced class weights"
    if isinstance(record, Classification) and record.threshold_rule.startswith("specificity"):
        family = "logistic regression with controls weighted up for the target specificity"
    if isinstance(record, Survival):
        if name == "subsets":
            return _subsets(record)
        family = "Cox regression"
    if isinstance(record, Regression):
        family = "linear regression"
        if name == "forest":
            return "We fitted a random forest of 200 trees (scikit-learn) to the screened features."
    if name == "unchanged":
        return "We kept the markers and weights of a saved model, and learned only its calibration."
    target = " that spared the covariates" * bool(procedure.covariates)
    if name == "auto":
        return _auto(record, family, target)
    if procedure.predictors:
        return f"We fitted {family} to {words.series(procedure.predictors)}, without a penalty."
    if name in _PENALTIES:
        stop = f", stopping before the panel passed {limit} features" if limit else ""
        return f"We fitted {family} under {_PENALTIES[name]} penalty{target}{stop}."
    if name == "ridge":
        sentence = f"We fitted {family} under an L2 (ridge) penalty{target}"
        if limit and limit < min(procedure.top, procedure.n_usable):
            sentence += f", then a lasso panel of at most {limit} features to the ridge score"
        return f"{sentence}."
    if name == "distilled":
        size = f" of at most {limit} features" * bool(limit)
        weight = ", and added it to the covariates-only model at a tuned weight"
        return (
            f"We fitted {family} under a ridge and under a lasso penalty{target}, then a lasso "
            f"panel{size} to the ridge score or, where it did clearly better, the lasso score"
            f"{weight * bool(procedure.covariates)}."
        )
    if name.startswith("bayes"):
        prior = name.removeprefix("bayes").strip()
        return f"We fitted Bayesian logistic regression{f' with the prior {prior}' * bool(prior)}."
    if name in _UNWEIGHTED:
        return (
            f"We fitted {_UNWEIGHTED[name]} (scikit-learn) to the screened features; such a model "
            "has no coefficients."
        )
    return f"We fitted {name} to the screened features."


def _auto(record: PanelAnalysis, family: str, target: str) -> str:
    limit = record.procedure.max_panel
    markers = "Markers"
    if limit and not isinstance(record, ClassPanel):
        markers = f"At most {words.count(limit, 'marker')}"
    sentences = [
        "Each screened feature was mapped to normal scores by its training quantiles.",
        f"{markers} entered by forward selection under a ridge penalty that was lighter for "
        f"features with a stronger association of their own, and we fitted {family} to them under "
        f"that penalty{target}, with linear splines where a score test showed a bend.",
    ]
    if record.run.options.get("panel_size") or record.procedure.chosen_on:
        sentences.append("The panel was filled to its size, with doubtful markers shrunk more.")
    elif limit and any(marker.evidence for marker in record.panel):
        sentences.append(
            "A marker needed a local false discovery rate under 0.5, or an association beside the "
            "earlier markers that passed Bonferroni's bound; where none passed, the three "
            "strongest features were kept."
        )
    if isinstance(record, Survival):
        sentences.append(
            "Where there were too few events for the number of features, the markers were instead "
            "selected and weighted to reproduce a ridge score of all screened features."
        )
    if record.run.options.get("max_panel") == 0:
        sentences.append(
            "The candidates were that model, ridge on all screened features, and their average."
        )
    if record.procedure.covariates:
        sentences.append("The fit was shrunk towards the covariates-only model by a tuned weight.")
    return " ".join(sentences)


def _subsets(record: Survival) -> str:
    by_auc = record.run.options.get("rank_by") == "auc"
    merit = "AUC of a logistic model of event status" if by_auc else "C-index of a Cox model"
    limit = f" of at most {record.procedure.max_panel}" * bool(record.procedure.max_panel)
    search = "(all of them where feasible, by beam search otherwise)"
    sentence = (
        "Lasso Cox models were fitted in up to ten folds of the training set, and the features "
        f"chosen in more than half were kept; their combinations{limit} {search} were ranked by "
        f"the cross-validated {merit}, and "
    )
    if not record.procedure.covariates:
        return f"{sentence}the best was refitted by Cox regression."
    return (
        f"{sentence}the first of the best ten whose score was independent of the covariates (Wald "
        "p < 0.05), or else the best, was refitted by Cox regression and shrunk towards the "
        "covariates-only model."
    )
