import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest


def _arrays(fields):
    """Lists of numbers become float arrays, with NaN for R's NA."""
    for name, value in fields.items():
        if isinstance(value, list) and not isinstance(value[0], SimpleNamespace):
            fields[name] = np.array(value, dtype=float)
    return SimpleNamespace(**{name.replace(".", "_"): value for name, value in fields.items()})


@pytest.fixture(scope="session")
def r():
    """Simulated inputs and R's answers, made by tests/reference/statistics.R."""
    text = (Path(__file__).parents[1] / "reference" / "statistics.json").read_text()
    return json.loads(text, object_hook=_arrays)
