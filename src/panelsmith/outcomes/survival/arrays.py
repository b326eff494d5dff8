"""A survival outcome from the arrays that scikit-learn's and scikit-survival's users have."""

from typing import Any

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.kernels.risk_sets import CENSORED, COMPETING, EVENT

_PLACES = {"event": 1, "status": 1, "entry": 2}


def outcome_of_array(y: Any, competing: int | None) -> Floats:
    """Turn a user's ``y`` into an outcome of `stats.survival`; ``competing`` is a code in it."""
    y = _in_order(y).astype(float)
    if y.ndim != 2 or y.shape[1] not in (2, 3):
        raise ValueError(f"y needs rows of (time, event) or (time, event, entry); got {y.shape}.")
    if competing == CENSORED:
        raise ValueError("competing cannot be 0, which means censoring.")
    competes = y[:, 1] == competing
    # Of the codes 1 and 2, the one that does not compete is the event.
    event = y[:, 1] == (COMPETING if competing == EVENT else EVENT)
    if len(unknown := np.unique(y[~(competes | event | (y[:, 1] == CENSORED)), 1])):
        raise ValueError(
            f"y needs rows of (time, event), the event 0 or 1; got {unknown[0]:g}. If that is a "
            "competing event, name it with competing=."
        )
    if not (np.isfinite(y[:, 0]) & (y[:, 0] > 0)).all():
        raise ValueError("Every time must be a number above 0.")
    if y.shape[1] == 3 and not ((y[:, 2] >= 0) & (y[:, 2] < y[:, 0])).all():
        raise ValueError("Every entry must be 0 or more, and before its time.")
    y[:, 1] = np.where(competes, COMPETING, event)
    return np.asarray(y)


def _in_order(y: Any) -> Any:
    """Order named columns as (time, event, entry); a boolean one is the event."""
    if isinstance(y, pd.DataFrame):
        y = y.to_records(index=False)
    y = np.asarray(y)
    if not y.dtype.names:
        return y
    place = {
        name: 1 if y.dtype[name] == np.bool_ else _PLACES.get(name.casefold(), 0)
        for name in y.dtype.names
    }
    return np.column_stack([y[name] for name in sorted(place, key=place.__getitem__)])
