"""What a result amounts to, in the words that the page and the terminal share."""

from collections.abc import Iterator, Sequence

from panelsmith import assays
from panelsmith.report import words
from panelsmith.report.kinds import wording
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.classification import Classification
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.external import External, Rediscovery
from panelsmith.results.multiclass import ClassPanel, ClassResult
from panelsmith.results.regression import Regression
from panelsmith.results.scan import Scan, ScanSummary
from panelsmith.results.survival import Entry, Overview, Survival

LEAST_PERMUTATIONS = 19  # with fewer, p cannot reach 0.05
_FOUND = 0.5  # with a lower sensitivity, most of a class is called as something else


def title(record: Analysis) -> str:
    product = "Diagnostic image model" if assays.of(record.data).pictured else "Diagnostic panel"
    prognostic = "Prognostic signature"
    if isinstance(record, PanelAnalysis) and record.procedure.predictors:
        product = prognostic = "Clinical model"
    match record:
        case Classification():
            return f"{product}: {_contrast(record.label, record.positive, record.negative)}"
        case ClassPanel():
            return f"{product}: {len(record.classes)} classes of {words.short(record.label)}"
        case External(two_classes=two):
            if two:
                return f"Validation: {_contrast(record.outcome, two.positive, two.negative)}"
            return f"Validation: {words.short(record.outcome)}"
        case Regression():
            name = "Clinical model" if predictors(record) else "Predictive panel"
            return f"{name}: {words.short(record.target)}"
        case Survival():
            return f"{prognostic}: {outcome(record)}"
        case Scan(label=str(label), positive=str(positive), negative=str(negative)):
            return f"Feature scan: {_contrast(label, positive, negative)}"
        case Scan():
            name = record.label or record.endpoint or record.target or ""
            return f"Feature scan: {words.short(name)}"
        case Overview(by=str(by)):
            return f"Prognostic signatures by {words.short(by)}"
    return "Prognostic signatures by endpoint"


def subject(record: PanelAnalysis | External) -> str:
    """What was validated: ``panel of 12 markers``."""
    if assays.of(record.data).pictured:
        return "model of the images"
    if names := predictors(record):
        return f"model of {words.series(map(words.short, names))}"
    return f"panel of {words.count(len(record.panel), 'marker')}"


def predictors(record: PanelAnalysis | External) -> list[str]:
    """The covariates, if they are the whole model."""
    if isinstance(record, External):
        return [] if record.panel else record.covariates
    return record.procedure.predictors


def _contrast(label: str, positive: str, negative: str) -> str:
    return f"{words.short(positive)} against {words.short(negative)} ({words.short(label)})"


def outcome(analysis: Survival | Entry) -> str:
    return " in ".join(words.short(name) for name in (analysis.endpoint, analysis.stratum) if name)


def by_weight(record: PanelAnalysis) -> bool:
    """Whether the panel is listed heaviest first. Several classes name their markers in turn."""
    weighted = all(marker.coefficient is not None for marker in record.panel)
    return weighted and not isinstance(record, ClassPanel)


def measure(record: PanelAnalysis) -> str:
    """The name of the headline metric."""
    if isinstance(record, ClassPanel):
        return "macro ROC AUC"
    if isinstance(record, Regression):
        return "R²"
    return "C-index" if isinstance(record, Survival) else "ROC AUC"


def headline(record: PanelAnalysis, metrics: Metrics) -> dict[str, Estimate]:
    """The headline metric by what it is of: the panel or, with covariates, three models."""
    survival = isinstance(record, Survival)
    key = "c_index" if survival else "r2" if isinstance(record, Regression) else "auc"
    if not record.procedure.covariates:
        keys = {"the panel": key}
    else:
        keys = {
            "panel and covariates": "c_index_combined" if survival else key,
            "covariates alone": f"{key}_clinical",
            "panel alone": key if survival else f"{key}_panel",
        }
    return {name: metrics[key] for name, key in keys.items() if key in metrics}


def merit(record: PanelAnalysis) -> str:
    """The name of what tuning and the permutation test compare."""
    return wording(record).merit or measure(record)


def a(measure: str) -> str:
    return f"an {measure}" if measure == "R²" else f"a {measure}"


def whole(record: PanelAnalysis, metrics: Metrics) -> Estimate | None:
    """The headline metric of the whole model."""
    return next(iter(headline(record, metrics).values()), None)


def within(record: PanelAnalysis | External) -> str:
    """What follows a headline that compares within batches: `` within site``."""
    if not record.confounding:
        return ""
    return f" within {words.series(map(words.short, record.confounding.columns))}"


def missed_classes(classes: Sequence[ClassResult]) -> str:
    """A sentence, after a space, on the classes that are mostly called as others; or nothing."""
    found = {one.name: one.metrics.get("sensitivity") for one in classes}
    missed = [
        f"{words.short(name)} (sensitivity {share.value:.2f})"
        for name, share in found.items()
        if share and share.value < _FOUND
    ]
    return f" It cannot reliably find {words.series(missed, 8)}." if missed else ""


def supported(record: PanelAnalysis) -> bool:
    """Whether the markers were shown to be worth anything."""
    doubted = any(notice.code == "no-signal" for notice in record.warnings)
    if doubted or not (record.panel or record.images or predictors(record)):
        return False
    untested = record.permutation.n < LEAST_PERMUTATIONS
    return not (untested and record.gain is not None and record.gain.low <= 0)


def conclusion(record: PanelAnalysis) -> str:
    """One sentence, which claims no more than the validation showed."""
    adjusted = bool(record.procedure.covariates)
    if not (record.panel or record.images or predictors(record)):
        rest = " What remains is a model of the covariates alone."
        return "No panel was found: no feature earned a place in the model." + rest * adjusted
    panel = subject(record)
    if not supported(record):
        than = "add to the covariates" if adjusted else "do better than chance"
        return f"No reliable signal was found: the {panel} was not shown to {than}."
    missed = missed_classes(record.classes) if isinstance(record, ClassPanel) else ""
    if record.procedure.chosen_on == "these":
        panel = (
            f"search for a panel of up to {words.count(record.procedure.max_panel or 0, 'marker')}"
        )
    if adjusted:
        return f"A {panel} carries information beyond the covariates in held-out samples.{missed}"
    score = whole(record, record.metrics)
    how = f"with a held-out {measure(record)} of {words.number(score.value if score else None)}"
    how += within(record)
    if isinstance(record, Classification):
        classes = f"{words.short(record.positive)} from {words.short(record.negative)}"
        return f"A {panel} tells {classes} {how}."
    if isinstance(record, ClassPanel):
        some = "some of " if missed else ""
        return f"A {panel} tells {some}{len(record.classes)} classes apart {how}.{missed}"
    return f"A {panel} {wording(record).feat} {how}."


def external_gain(record: External) -> Iterator[str]:
    """What the markers add to the covariates, if the model has both."""
    if record.gain:
        name, score = external_score(record)
        yield (
            f"The covariates alone reached {a(name)} of {score.value - record.gain.value:.3f}, and "
            f"the markers add {words.interval(record.gain, '+.3f')}."
        )


def external_score(record: External) -> tuple[str, Estimate]:
    """The name and the value of a frozen model's headline metric."""
    if record.agreement:
        return "R²", record.metrics["r2"]
    if record.prognosis:
        return "C-index", record.metrics.get("c_index_combined") or record.metrics["c_index"]
    return "macro " * bool(record.several_classes) + "ROC AUC", record.metrics["auc"]


def n_offered(record: External) -> int:
    return record.data.n_samples + len(record.no_call)


def replication(record: External) -> Iterator[str]:
    if agree := [m.same_direction for m in record.panel if m.same_direction is not None]:
        markers = words.count(len(agree), "measured marker")
        yield f"Of {markers}, {sum(agree):,} went the same way as in training."
    if record.rediscovery:
        yield overlap(record.rediscovery)


def overlap(found: Rediscovery) -> str:
    return (
        f"Rediscovery found {len(found.overlap):,} of the model's "
        f"{words.count(found.n_shared, 'eligible marker')} again, where chance gives "
        f"{found.expected:.2g} ({words.p_equals(found.p)})."
    )


def n_tested(scan: ScanSummary) -> int:
    return scan.status.get("ok", 0)


def discoveries(record: Scan) -> str:
    scan = record.scan
    tested = words.count(n_tested(scan), "feature")
    found = f"{scan.n_significant:,}" if scan.n_significant else "None"
    verb = "pass" if scan.n_significant > 1 else "passes"
    return f"{found} of {tested} tested {verb} a false discovery rate of {100 * scan.fdr:g}%."
