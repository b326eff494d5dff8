import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real cohorts. Its absence skips a test, except in CI, where it fails."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PANELSMITH_DATA", default))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("PANELSMITH_REQUIRE_DATA") else pytest.skip
        stop(f"the real cohorts are not at {folder}; set PANELSMITH_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _no_real_archives(tmp_path_factory):
    """Keep tests out of the user's cache and off the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PANELSMITH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PANELSMITH_OFFLINE", "1")
        yield


def _arrays(fields):
    """Lists of numbers become float arrays, with NaN for R's NA."""
    for name, value in fields.items():
        if isinstance(value, list) and not isinstance(value[0], SimpleNamespace):
            fields[name] = np.array(value, dtype=float)
    return SimpleNamespace(**{name.replace(".", "_"): value for name, value in fields.items()})


def _reference(name):
    text = (Path(__file__).parent / "reference" / name).read_text()
    return json.loads(text, object_hook=_arrays)


@pytest.fixture(scope="session")
def r():
    """Simulated inputs and R's answers, made by tests/reference/statistics.R."""
    return _reference("statistics.json")


@pytest.fixture(scope="session")
def followed():
    """The same with delayed entry and competing events, by tests/reference/follow_up.R."""
    return _reference("follow_up.json")


@pytest.fixture(scope="session")
def pooled_in_r():
    """Meta-analyses and concordances of survival and metafor, by tests/reference/cohorts.R."""
    return _reference("cohorts.json")
