"""A dilution series: the hit rate at each level, and the limits of blank and of detection."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Fact, Facts, Row, Table, Text, filled
from panelsmith.report.figures import canvas, ticks
from panelsmith.report.figures.canvas import AMBER, BLUE, INK, Axes, Key
from panelsmith.report.first_page import Answer
from panelsmith.results.dilution import Dilution, DilutionLevel, DilutionSeries
from panelsmith.stats.detection_limit import HIT_RATE

_MOST_ROWS = 30
_MOST_TICKS = 6
_MARGIN = 0.2  # powers of ten, beside the outer levels
_METHOD = (
    "A hit is a call of {positive} by the frozen model, and replicates are taken as independent. "
    "Hit rates have exact intervals. The limit of detection is the level with 95% hits in a probit "
    "regression on log10 of the level, without the blanks; its interval is by the delta method. "
    "The limit of blank is the 95th percentile of the blanks' probabilities. Both follow CLSI EP17."
)


def answer(record: DilutionSeries) -> Answer:
    """Open the report of a series that has no classes to compare."""
    lead, *rest = sentences(record.dilution)
    return Answer(
        conclusion=lead,
        standing="These limits are of prepared samples. They do not show the assay in patients.",
        facts=list(_facts(record.dilution)),
        summary=rest,
        figures=["hit-rate"],
    )


def sentences(found: Dilution | None) -> Iterator[str]:
    """State both limits, for the answer and the terminal."""
    if found is None:
        return
    column = words.short(found.column)
    if limit := found.limit_of_detection:
        yield (
            f"The limit of detection, with 95% of replicates detected, is where {column} is "
            f"{_with_unit(limit.value, found)} (95% interval {_limit_interval(found)})."
        )
    elif found.lowest_reliable is not None:
        yield (
            f"At least 95% of replicates were detected wherever {column} was "
            f"{_with_unit(found.lowest_reliable, found)} or more; no limit of detection was fitted."
        )
    else:
        yield "The highest level did not reach 95% of hits, and no limit of detection was fitted."
    if found.limit_of_blank is not None:
        blank = found.levels[0]
        yield (
            f"The limit of blank is a probability of {found.limit_of_blank:.3g}, against a cut-off "
            f"of {found.threshold:.3g}; {blank.n_detected:,} of {words.count(blank.n, 'blank')} "
            "were called positive."
        )


def hit_counts(found: Dilution) -> str:
    """List the hits of each level on one line."""
    each = (
        f"{one.n_detected} of {one.n} at {_with_unit(one.level, found)}" for one in found.levels
    )
    return f"Detected: {words.series(each, words.MOST_NAMES)}"


def section(found: Dilution | None) -> Iterator[Block]:
    """Show the limits, the hit rates and the fitted curve."""
    if found is None:
        return
    yield Facts(list(_facts(found)))
    heads = [words.short(found.column), "Called", "Detected", "Hit rate", "No call"]
    rows: list[Row] = [
        [
            _with_unit(each.level, found) if each.level else "Blank",
            f"{each.n:,}",
            f"{each.n_detected:,}",
            words.interval(each.hit_rate, ".2f"),
            f"{each.n_no_call:,}" if each.n_no_call else "",
        ]
        for each in found.levels[:_MOST_ROWS]
    ]
    note = "The higher levels are in hit_rates.tsv." if len(found.levels) > _MOST_ROWS else ""
    yield filled(Table("Hit rate at each level", heads, rows, note, Basis.EXTERNAL))
    if spiked := [each for each in found.levels if each.level and each.hit_rate]:
        reading = "The limit of detection lies where the curve crosses the dashed line of 95%."
        yield Chart("hit-rate", "Hit rate by level", reading, Basis.EXTERNAL, _plot(found, spiked))
    yield Text(_METHOD.format(positive=words.short(found.positive)), "note")


def _facts(found: Dilution) -> Iterator[Fact]:
    if limit := found.limit_of_detection:
        yield Fact(
            "Limit of detection",
            _with_unit(limit.value, found),
            f"95%: {_limit_interval(found)}",
        )
    else:
        yield Fact("Limit of detection", words.ABSENT, "not fitted")
    cut_off = f"as a probability; the cut-off is {found.threshold:.3g}"
    yield Fact("Limit of blank", words.number(found.limit_of_blank, ".3g"), cut_off)


def _with_unit(level: float, found: Dilution) -> str:
    unit = found.unit if found.unit in ("", "%") else f" {words.short(found.unit, 20)}"
    return f"{words.amount(level)}{unit}"


def _limit_interval(found: Dilution) -> str:
    limit = found.limit_of_detection
    assert limit
    return f"{words.amount(limit.low)} to {_with_unit(limit.high, found)}"


def _plot(found: Dilution, spiked: list[DilutionLevel]) -> Axes:
    """Draw the hit rates on a log scale of the level, with the curve and the limit's interval."""
    observed = Key("Observed", BLUE, "o")
    fitted = Key("Probit fit", INK, line="-")
    limit = found.limit_of_detection
    keys = [observed, fitted, Key("Limit", AMBER, "s")] if limit else [observed]
    unit = f" ({found.unit})" if found.unit else ""
    ax = canvas.blank(found.column + unit, "Hit rate", keys, right=18)
    x = np.log10([each.level for each in spiked])
    span = [x[0] - _MARGIN, x[-1] + _MARGIN]
    canvas.guide(ax, y=HIT_RATE)
    if limit and found.intercept is not None and found.slope is not None:
        span[1] = max(span[1], np.log10(limit.value) + _MARGIN)
        ax.axvspan(np.log10(limit.low), np.log10(limit.high), color=AMBER, alpha=0.25, lw=0)
        grid = np.linspace(span[0], span[1], 100)
        ax.plot(grid, ndtr(found.intercept + found.slope * grid), lw=1, **fitted.look)
    canvas.whiskers(ax, x, [each.hit_rate for each in spiked if each.hit_rate], observed)
    ax.set(xlim=span, ylim=(-0.03, 1.03))
    marked = [0]
    for k in range(1, len(x)):
        if x[k] - x[marked[-1]] >= (span[1] - span[0]) / _MOST_TICKS:
            marked.append(k)
    ticks.place(ax.xaxis, x[marked], [words.amount(spiked[k].level) for k in marked])
    return ax
