"""Performance cohort by cohort: the forest plot, its table, and each cohort's curves."""

import re
from collections.abc import Iterator
from dataclasses import replace

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, filled
from panelsmith.report.figures import canvas
from panelsmith.report.figures.canvas import BLUE, INK, PALE, WIDE, Axes
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.verdict import headline
from panelsmith.results.cohorts import MetaAnalysis
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External

Record = PanelAnalysis | External
_MOST_NAME_LETTERS = 30  # of a cohort's name in its figure's file name
_MOST_HEIGHT = 200.0  # of the forest plot's rows, in points, so that it fits the first page


def section(record: Record) -> Iterator[Block]:
    """Show the cohorts side by side. A lone one is shown only if no other section does that."""
    several = len(record.cohorts) > 1
    if not (several or any(each.curves or each.risk_groups for each in record.cohorts)):
        return
    presenter = presenter_of(record)
    basis = Basis.EXTERNAL if isinstance(record, External) else Basis.HELD_OUT
    if found := record.meta_analysis:
        yield _forest_chart(record, found, basis)
    yield _table(record, basis)
    for number, each in enumerate(record.cohorts, 1):
        if each.score:
            chart = presenter.cohort_chart(each, basis)
            yield of_cohort(chart, number, each.name) if several else chart


def of_cohort(chart: Chart, number: int, name: str) -> Chart:
    """Name a chart and its file after one of several cohorts."""
    letters = "-".join(re.findall("[a-z0-9]+", name.lower()))[:_MOST_NAME_LETTERS]
    stem = f"{chart.stem}-{number}-{letters}".rstrip("-")
    return replace(chart, stem=stem, title=f"{words.short(name, 40)}: {chart.title}")


def sentences(record: Record) -> Iterator[str]:
    """Say how far the cohorts agree, and what to expect in a next one."""
    if (found := record.meta_analysis) is None:
        return
    values = [each.score.value for each in record.cohorts if each.score]
    text = (
        f"The {found.n_cohorts:,} cohorts range from {words.number(min(values), '.2f')} to "
        f"{words.number(max(values), '.2f')} (I² {found.i2:.0%})"
    )
    if found.prediction_low is None:
        yield (
            f"{text}; two cannot tell what to expect in a next one, which is why the interval is "
            f"wide. For just these two, the estimate is {words.interval(found.common)}."
        )
    else:
        yield f"{text}; in a next one, expect {_next_cohort(found)}."


def lines(record: Record) -> Iterator[str]:
    """Give the terminal each cohort's figure."""
    if len(record.cohorts) > 1:
        each = (
            f"{words.short(one.name, 30)} {words.number(one.score.value if one.score else None)}"
            for one in record.cohorts
        )
        label = "cohort" if isinstance(record, External) else "study left out"
        yield f"By {label}: {words.series(each, words.MOST_NAMES)}"
    yield from sentences(record)


def methods(record: Record) -> Iterator[str]:
    """Say how the cohorts were pooled."""
    if (found := record.meta_analysis) is None:
        return
    measure = presenter_of(record).measure
    yield (
        f"Patients were compared only within their cohort. The {measure} was pooled over "
        f"{found.n_cohorts:,} cohorts by random-effects meta-analysis on the {found.scale} scale, "
        "with REML and Hartung and Knapp's interval."
    )
    if found.too_narrow:
        yield "That interval, under half as wide as the common-effect one, was widened to it."
    if found.metric != "r2":
        yield "Each cohort's variance came from the infinitesimal jackknife."
    if found.prediction_low is not None:
        yield "The range for a next cohort is the prediction interval of Higgins and others (2009)."


def _next_cohort(found: MetaAnalysis) -> str:
    ends = (words.number(end, ".2f") for end in (found.prediction_low, found.prediction_high))
    return " to ".join(ends)


def _forest_chart(record: Record, found: MetaAnalysis, basis: Basis) -> Chart:
    presenter = presenter_of(record)
    reading = (
        "Each cohort with its 95% interval; a larger square weighs more. The diamond spans the "
        "pooled interval, and the dashed line is chance."
    )
    if found.prediction_low is not None:
        reading += " The grey bar is the range to expect in a next cohort."
    axes = _forest(record, found, words.capital(presenter.measure), presenter.chance)
    title = "Each cohort" if isinstance(record, External) else "Each study, left out"
    return Chart("cohorts", title, reading, basis, axes)


def _forest(record: Record, found: MetaAnalysis, measure: str, chance: float) -> Axes:
    """Draw a row for each cohort, the pooled figure as a diamond, and the prediction range."""
    cohorts = record.cohorts
    whole = headline(record)
    labels = [f"{words.short(each.name, 26)} (n = {each.n:,})" for each in cohorts]
    notes = [words.interval(each.score, ".2f", "no result") for each in cohorts]
    labels.append(f"Pooled (I² {found.i2:.0%})")
    notes.append(words.interval(whole, ".2f"))
    lows = [whole.low, *(each.score.low for each in cohorts if each.score)]
    if found.prediction_low is not None:
        labels.append("A next cohort")
        notes.append(_next_cohort(found))
    step = max(min(canvas.ROW, _MOST_HEIGHT / len(labels)), canvas.SMALL + 1)
    ax = canvas.rows(labels, f"{measure}, 95% interval", notes=notes, width=WIDE, step=step)
    heaviest = max(each.weight or 0.0 for each in cohorts)
    for row, each in enumerate(cohorts):
        if each.score and each.weight:
            ax.plot([each.score.low, each.score.high], [row, row], color=BLUE, lw=1)
            size = 2.5 + 4.5 * (each.weight / heaviest) ** 0.5
            ax.plot(each.score.value, row, marker="s", ms=size, color=BLUE, mew=0)
    row = len(cohorts)
    corners = [whole.low, whole.value, whole.high, whole.value], [row, row - 0.35, row, row + 0.35]
    ax.fill(*corners, color=INK, lw=0)
    if found.prediction_low is not None and found.prediction_high is not None:
        ends = [found.prediction_low, found.prediction_high]
        ax.plot(ends, [row + 1] * 2, color=PALE, lw=5, solid_capstyle="butt")
    lowest = min(each.score.value for each in cohorts if each.score)
    ax.set_xlim(max(min(chance, *lows), min(lowest, chance) - 1) - 0.03, 1.01)
    canvas.guide(ax, x=chance)
    return ax


def _table(record: Record, basis: Basis) -> Table:
    """Tabulate each cohort's main metrics, and the pooled headline."""
    presenter = presenter_of(record)
    shown = {key: name for key, name in presenter.subgroup_metrics.items() if key != presenter.key}
    forms = presenter.forms([each.metrics for each in record.cohorts])
    rows: list[Row] = [
        [
            Cell(words.short(each.name), words.short(each.reason or "", 160)),
            f"{each.n:,}",
            "" if each.n_cases is None else f"{each.n_cases:,}",
            words.interval(each.score),
            words.percent(each.weight) if each.weight else "",
            *(words.interval(each.metrics.get(key), forms.get(key, ".2f"), "") for key in shown),
        ]
        for each in record.cohorts
    ]
    note = "With 95% intervals. Patients are compared only with others of their cohort."
    if found := record.meta_analysis:
        n_samples = sum(each.n for each in record.cohorts if each.score)
        whole = Cell(words.interval(headline(record)), strong=True)
        rows.append(
            [Cell("Pooled", strong=True), f"{n_samples:,}", "", whole, "", *[""] * len(shown)]
        )
        note += (
            f" I², the share of their scatter that chance does not explain, is {found.i2:.0%}. "
            f"Were all cohorts alike, the estimate would be {words.interval(found.common)}."
        )
    if not isinstance(record, External):
        note += " Each study was scored by a model trained on the others."
    cases = words.short(presenter.cases or "", 24)
    heads = [
        "Cohort",
        "Samples",
        cases,
        words.capital(presenter.measure),
        "Weight",
        *shown.values(),
    ]
    return filled(Table("Performance in each cohort", heads, rows, note, basis))
