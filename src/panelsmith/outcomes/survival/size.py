"""How many patients a survival model needs, to be developed."""

from panelsmith.arrays import Floats
from panelsmith.stats import development_size


def to_develop(
    y: Floats, horizon: float, parameters: int, c_index: float | None
) -> dict[str, float]:
    share_of_events = float((y[:, 1] == 1).mean())
    follow_up = float(y[:, 0].mean())
    r2 = None if c_index is None else development_size.r2_of_c_index(c_index, share_of_events)
    rate = share_of_events / follow_up
    return development_size.for_survival(parameters, rate, follow_up, horizon, r2)
