"""Results as words, figures and HTML."""

from dataclasses import dataclass

from panelsmith.results.common import Analysis


@dataclass(frozen=True)
class Report:
    """A self-contained page, and each of its figures as SVG, by file stem."""

    html: str
    figures: dict[str, str]


def render(record: Analysis) -> Report:
    return Report(f"<!doctype html><title>panelsmith</title><pre>{len(record.warnings)}</pre>", {})


def summary(record: Analysis) -> list[str]:
    """The few lines that end a run in the terminal."""
    return [f"{k}: {v}" for k, v in getattr(record, "metrics", {}).items()] + [
        w.message for w in record.warnings
    ]
