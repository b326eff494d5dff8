import os
from pathlib import Path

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
