"""A measured number with its uncertainty."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} (95% interval {self.low:.3f} to {self.high:.3f})"


Metrics = dict[str, Estimate]


def as_columns(name: str, found: Estimate | None) -> dict[str, float]:
    """Spread an estimate over a table's columns ``name``, ``name_low`` and ``name_high``."""
    numbers = (found.value, found.low, found.high) if found else (float("nan"),) * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), numbers, strict=True))
