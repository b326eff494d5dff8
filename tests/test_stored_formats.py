"""What a release stored must open in every later one. Add a folder for each new format version.

`format-1` came from a simulated cohort, by `python tests/test_stored_formats.py`; never remake it.
"""

from pathlib import Path

import pandas as pd
import pytest

import panelsmith as ps
from panelsmith import simulate

STORED = Path(__file__).parent / "stored" / "format-1"
ANALYSES = {
    "lasso": (ps.classify, {"label": "status", "covariates": "age"}),
    "svm": (ps.classify, {"label": "status", "model": "svm", "harmonize": "minmax"}),
    "survival": (ps.survival, {"endpoint": "OS"}),
}


@pytest.mark.parametrize("name", ANALYSES)
def test_a_stored_result_opens_and_its_model_scores_the_stored_cohort_as_before(name, tmp_path):
    result = ps.load_result(STORED / name)
    assert result.data.n_samples == len(result.predictions) == 40
    assert result.save(tmp_path / "again").exists()
    scored = result.model.predict(STORED / "cohort.h5ad")
    assert scored.pop("flag").isna().all()
    pd.testing.assert_frame_equal(
        scored, pd.read_csv(STORED / f"{name}.csv"), check_dtype=False, check_index_type=False
    )


if __name__ == "__main__":
    import shutil

    cohort = simulate.methylation(40, 12, n_markers=3)
    cohort.samples[["OS", "OS.time", "age"]] = simulate.survival(40, 5, event_rate=0.7).samples
    ps.convert(cohort, out=STORED / "cohort.h5ad")
    for name, (analyse, options) in ANALYSES.items():
        found = analyse(
            cohort, max_panel=3, permutations=0, repeats=1, out=STORED / name, **options
        )
        ps.predict(found.model, cohort, out=STORED / f"{name}.csv")
        shutil.rmtree(STORED / name / "figures")
        for unneeded in ("report.html", ".panelsmith-files"):
            (STORED / name / unneeded).unlink()
