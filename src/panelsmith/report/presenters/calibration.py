"""What classes and survival say alike of the calibration of predicted risks."""

from collections.abc import Iterator, Sequence

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Table
from panelsmith.results.external import Calibration

RISK_SLOPE = ("Calibration slope", "1 is ideal; below it, risks are too extreme")


def slopes_table(fits: Sequence[Calibration], intercept_note: str) -> Iterator[Table]:
    """Tabulate each outcome's calibration slope and intercept."""
    rows = []
    for fit in fits:
        cells = (
            words.interval(each, ".2f", "not estimable") for each in (fit.slope, fit.intercept)
        )
        rows.append([words.short(fit.name), *cells])
    if rows:
        note = "With 95% intervals. A slope below 1 means that predictions are too extreme."
        heads = ["Outcome", "Slope (ideal: 1)", "Intercept (ideal: 0)"]
        yield Table("Calibration", heads, rows, f"{note} {intercept_note}", Basis.EXTERNAL)
