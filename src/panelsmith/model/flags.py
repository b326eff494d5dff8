"""What the checks on new samples found: who gets no call and why, and who gets one with a note."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Ints
from panelsmith.errors import Notice, listing

Rows = Sequence[int] | Ints


class Flags:
    """Collects the column ``flag``. A sample keeps the first reason for withholding its call."""

    def __init__(self, n_samples: int) -> None:
        self._reasons = np.full(n_samples, "", object)
        self._details = np.full(n_samples, "", object)
        self._notes: dict[Notice, dict[int, str]] = {}

    @property
    def withheld(self) -> Bools:
        return np.asarray(self._reasons != "")

    def withhold(self, rows: Rows, reason: str, detail: str = "") -> None:
        """Give these samples no call. Many may share a ``reason``; a ``detail`` is their own."""
        first_time = [row for row in rows if not self._reasons[row]]
        self._reasons[first_time] = reason
        self._details[first_time] = detail

    def note(self, row: int, text: str, caution: Notice) -> None:
        """Put ``text`` beside a sample's call; ``caution`` is said once, of all such samples."""
        self._notes.setdefault(caution, {})[row] = text

    def column(self) -> np.ndarray:
        """Each sample's reason or notes; NaN where there is nothing to say."""
        texts = self._reasons.copy()
        detailed = self._details != ""
        texts[detailed] += ": " + self._details[detailed]
        for notes in self._notes.values():
            for row, text in notes.items():
                if not self._reasons[row]:
                    texts[row] = f"{texts[row]}; {text}" if texts[row] else text
        return np.where(texts == "", np.nan, texts)

    def causes(self, ids: pd.Index) -> Iterator[Notice]:
        """One notice for each reason to withhold a call, which names the first samples."""
        for reason in dict.fromkeys(self._reasons[self.withheld]):
            rows = np.flatnonzero(self._reasons == reason)
            detail = self._details[rows[0]]
            example = f" (for {ids[rows[0]]!r}, {detail})" if detail else ""
            yield Notice("no-call", f"No call for {listing(ids[rows], 3)}: {reason}{example}.")

    def cautions(self, ids: pd.Index) -> Iterator[Notice]:
        """One notice for each kind of note beside a call."""
        for caution, notes in self._notes.items():
            if called := [ids[row] for row in notes if not self._reasons[row]]:
                yield Notice(caution.code, f"{listing(called, 3)}: {caution.message}")
