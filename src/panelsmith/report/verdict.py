"""What a result amounts to, in the words that the page and the terminal share."""

from collections.abc import Iterator, Sequence

from panelsmith import assays
from panelsmith.report import words
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.classification import markers_to_measure
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External, Rediscovery
from panelsmith.results.markers import Marker
from panelsmith.results.scan import DifferentialRegion, RegionSummary, Scan
from panelsmith.results.survival import Entry

_LITTLE = 0.1  # above chance: an AUC or C under 0.6, or an R squared under 0.1, decides nothing


def subject(record: PanelAnalysis | External) -> str:
    """Name what was validated: ``panel of 12 markers``."""
    if assays.of(record.data).pictured:
        return "model of the images"
    if names := predictors(record):
        return f"model of {words.series(map(words.short, names))}"
    kind = "signature" if isinstance(record, External) and record.signature else "panel"
    return f"{kind} of {words.count(n_markers(record), 'marker')}"


def n_markers(record: PanelAnalysis | External) -> int:
    """Count the markers that the whole test measures, with those that only name the origin."""
    if isinstance(record, PanelAnalysis):
        return len(markers_to_measure(record))
    return (record.origin and record.origin.n_markers) or len(record.panel)


def for_origin(record: PanelAnalysis) -> Iterator[str]:
    """Name the markers that the test needs beyond those that detect."""
    if further := markers_to_measure(record)[len(record.panel) :]:
        yield (
            f"Detection takes {words.count(len(record.panel), 'marker')}, and naming the origin "
            f"{len(further):,} more: {words.names(further)}."
        )


def composition(record: PanelAnalysis | External) -> Iterator[str]:
    """Say so if the panel mostly measures the mix of cell types."""
    if record.cell_composition and record.cell_composition.explains:
        yield "But cell composition explains most of that, so the markers may only count cells."


def predictors(record: PanelAnalysis | External) -> list[str]:
    """Return the covariates, if they are the whole model."""
    if isinstance(record, External):
        return [] if record.panel else record.covariates
    return record.procedure.predictors


def is_recalibrated(record: PanelAnalysis) -> bool:
    """Tell whether ``recalibrate`` made the record, which is otherwise like one of training."""
    return "keep_weights" in record.run.options


def headline(record: PanelAnalysis | External) -> Estimate:
    """Return the headline metric of the whole model."""
    score = presenter_of(record).whole(record.metrics)
    assert score  # an analysis without it is refused
    return score


def measure(record: PanelAnalysis | External) -> str:
    """Name the headline metric: ``C-index`` or, of several cohorts, ``pooled C-index``."""
    name = presenter_of(record).measure
    return f"pooled {name}" if record.meta_analysis else name


def beats_chance(record: PanelAnalysis | External) -> bool:
    """Tell whether the model worked in the cohorts at hand, whatever it may do in others."""
    score = record.meta_analysis.common if record.meta_analysis else headline(record)
    return score.low > presenter_of(record).chance


def by_weight(record: PanelAnalysis) -> bool:
    """Tell whether the panel is listed heaviest first. Several classes name theirs in turn."""
    weighted = all(marker.coefficient is not None for marker in record.panel)
    return weighted and not presenter_of(record).score_per_class


def within(record: PanelAnalysis | External) -> str:
    """Give what follows a headline that compares within batches: `` within site``."""
    if not record.confounding:
        return ""
    return f" within {words.series(map(words.short, record.confounding.columns))}"


def comparable(record: PanelAnalysis | External) -> Iterator[str]:
    """Say how many patients could be compared, if batches go with the outcome."""
    if found := record.confounding:
        yield (
            f"Samples were compared only{within(record)}, which goes with the outcome: "
            f"{found.n_comparable:,} of {words.count(record.data.n_groups, 'patient')} are "
            "comparable, since their batch holds more than one outcome."
        )


def conclusion(record: PanelAnalysis) -> str:
    """Give the opening sentence, which claims no more than the validation showed."""
    presenter = presenter_of(record)
    procedure = record.procedure
    if record.is_empty:
        text = "No panel was found: no feature earned a place in the model."
        if procedure.covariates:
            text += " What remains is a model of the covariates alone."
        return text
    panel = subject(record)
    if not presenter.supported(record):
        than = "add to the covariates" if procedure.covariates else "do better than chance"
        return f"No reliable signal was found: the {panel} was not shown to {than}."
    if procedure.chosen_on == "these":
        panel = f"search for a panel of up to {words.count(procedure.max_panel or 0, 'marker')}"
    if procedure.covariates:
        claim = "carries information beyond the covariates in held-out samples"
    else:
        score = f"{presenter.measure} of {words.number(headline(record).value)}{within(record)}"
        claim = f"{presenter.claim(record)} with a held-out {score}"
    return " ".join([f"A {panel} {claim}.", *composition(record), *presenter.weakness(record)])


def in_new_laboratory(record: PanelAnalysis) -> Iterator[str]:
    """Say how much carried over to the studies that were left out, and what that takes."""
    if record.procedure.split != "study":
        return
    presenter = presenter_of(record)
    score = headline(record)
    if not beats_chance(record) or score.value < presenter.chance + _LITTLE:
        yield "Little carries over from one study to another: do not expect this model to travel."
    elif record.procedure.adapted:
        yield (
            "To get this figure, a new laboratory must first learn its own scale: run 'panelsmith "
            "adapt' on about 20 of its samples, or more."
        )


def state(record: External) -> str:
    """Say whether a validation scored the model as it was, or adapted to the cohort's scale."""
    return "adapted" if record.untouched else "frozen"


def external_gain(record: External) -> Iterator[str]:
    """Say what a frozen model's markers add to its covariates, if it has both."""
    if record.gain:
        measure = words.with_article(presenter_of(record).measure)
        alone = headline(record).value - record.gain.value
        yield (
            f"The covariates alone reached {measure} of {alone:.3f}, and "
            f"the markers add {words.interval(record.gain, '+.3f')}."
        )


def n_offered(record: External) -> int:
    """Count the samples that the frozen model was asked to call."""
    return record.data.n_samples + len(record.no_call)


def agreement(record: External) -> Iterator[str]:
    """Say how many markers behaved in the new cohort as they did in training."""
    if agree := [m.same_direction for m in record.panel if m.same_direction is not None]:
        markers = words.count(len(agree), "measured marker")
        way = (
            "the way that their weights say" if record.signature else "the same way as in training"
        )
        yield f"Of {markers}, {sum(agree):,} went {way}."


def rediscovered(record: External) -> Iterator[str]:
    if record.rediscovery:
        yield overlap(record.rediscovery)


def overlap(found: Rediscovery) -> str:
    """Say how many of the model's markers a fresh search chose again."""
    return (
        f"Rediscovery found {len(found.overlap):,} of the model's "
        f"{words.count(found.n_shared, 'eligible marker')} again, where chance gives "
        f"{found.expected:.2g} ({words.p_equals(found.p)})."
    )


def discoveries(record: Scan) -> str:
    """Say how many features a scan found."""
    scan = record.scan
    tested = words.count(scan.n_tested, "feature")
    found = f"{scan.n_significant:,}" if scan.n_significant else "None"
    verb = "pass" if scan.n_significant > 1 else "passes"
    return f"{found} of {tested} tested {verb} a false discovery rate of {100 * scan.fdr:g}%."


def region_discoveries(regions: RegionSummary) -> str:
    """Say how many regions a scan found, and which is the strongest."""
    found = words.count(regions.n_significant, "region") if regions.n_significant else "No region"
    verb = "pass" if regions.n_significant > 1 else "passes"
    text = f"{found} {verb} a family-wise p of {regions.fwer:g}"
    if regions.n_significant:
        text += f"; the strongest is {region_name(regions.top[0])}"
    return f"{text}."


def region_name(region: DifferentialRegion) -> str:
    return f"{words.short(region.chromosome)}:{region.start:,}-{region.end:,}"


def analysis_name(entry: Entry) -> str:
    """Name one analysis of an overview: ``OS in stage II``."""
    return " in ".join(words.short(name) for name in (entry.endpoint, entry.stratum) if name)


def doubt(panel: Sequence[Marker]) -> Iterator[str]:
    """Say how many markers are expected to be false, and which have no evidence of their own."""
    judged = [marker for marker in panel if marker.evidence]
    if not judged:
        return
    if all(marker.evidence == "best guess" for marker in judged):
        yield (
            "No marker is established: none stands out from what chance gives among so many "
            "features, so the panel holds only the best guesses."
        )
    elif all(marker.evidence == "none" for marker in judged):
        yield "No marker is established: none stands out from what chance gives."
    expected = sum(marker.false_probability or 0.0 for marker in judged)
    about = f"about {expected:,.{1 if expected < 10 else 0}f}" if expected >= 0.05 else "none"
    yield f"Of the {words.count(len(judged), 'marker')}, {about} can be expected to be false."
    if helpers := [marker for marker in judged if marker.evidence == "beside others"]:
        verb = "helps" if len(helpers) == 1 else "help"
        yield f"{words.names(helpers)} {verb} only beside other markers."


def by_case(record: PanelAnalysis | External) -> Iterator[str]:
    """Give the headline with one call for each lesion or patient, where images were so joined."""
    presenter = presenter_of(record)
    if (found := record.cases) and (score := presenter.whole(found.metrics)):
        yield (
            f"With one call for each of {words.count(found.n_cases, found.unit)}, the "
            f"{presenter.measure} is {score}."
        )
