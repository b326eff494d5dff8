"""What a release stored must open in every later one. Add a folder for each new format version.

Each folder was written once, from simulated cohorts, by `python tests/test_stored_formats.py` of
the release that brought its version. Never remake one.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from plasma import plasma

import panelsmith as ps
from panelsmith import simulate
from panelsmith.model.panel_model import FORMAT

STORED = Path(__file__).parent / "stored"
MODELS = sorted(STORED.glob("format-*/*/model.json"))
FOLLOWED = {"endpoint": "OS", "competing": 2, "covariates": "age"}
ANALYSES = {
    "auto": (ps.classify, {"label": "status", "covariates": "age"}),
    "classes": (ps.classify, {"label": "type"}),
    "origin": (ps.classify, {"label": "type", "negative": "type1", "origin": True}),
    "fused": (ps.classify, {"label": "status"}),
    "regions": (ps.classify, {"label": "status", "regions": True}),
    "competing": (ps.survival, FOLLOWED),
    "amount": (ps.regress, {"target": "age"}),
    "studies": (ps.classify, {"label": "status", "study": "hospital"}),
    "pairs": (ps.classify, {"label": "status", "model": "pairs"}),
}


def inputs(folder, name):
    """The arguments that give the data of the analysis ``name``."""
    further = {"with_": {"reads": folder / "reads.h5ad"}} if name == "fused" else {}
    return {"data": folder / ("reads.h5ad" if name == "regions" else "cohort.h5ad"), **further}


def test_every_format_version_has_a_stored_folder():
    folders = {model.parents[1].name for model in MODELS}
    assert folders == {f"format-{version}" for version in range(1, FORMAT + 1)}


@pytest.mark.parametrize("model", MODELS, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_a_stored_result_opens_and_its_model_scores_the_stored_cohort_as_before(model, tmp_path):
    folder = model.parent
    expected = pd.read_csv(folder.with_suffix(".csv"))
    result = ps.load_result(folder)
    assert result.data.n_samples == len(result.predictions) == len(expected)
    assert result.save(tmp_path / "again").exists()
    scored = result.model.predict(**inputs(folder.parent, folder.name))
    if "flag" not in expected:  # as in version 1
        assert scored.pop("flag").isna().all()
    assert set(scored) - set(expected) <= {"depth", "conversion"}  # which version 3 added
    scored = scored[expected.columns]
    pd.testing.assert_frame_equal(scored, expected, check_dtype=False, check_index_type=False)


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("format-*/validated")), ids=lambda path: path.parent.name
)
def test_a_stored_validation_in_several_cohorts_opens_whole(folder, tmp_path):
    result = ps.load_result(folder)
    assert list(result.cohorts["cohort"]) == ["north", "south", "west"]
    assert result.record.meta_analysis.value == pytest.approx(result.metrics["auc"].value)
    result.save(tmp_path / "again")
    for name in ("results.json", "cohorts.tsv"):
        assert (tmp_path / "again" / name).read_text() == (folder / name).read_text()


def without_pages(folder):
    shutil.rmtree(folder / "figures", ignore_errors=True)
    for unneeded in ("report.html", "supplement.xlsx", ".panelsmith-files"):
        (folder / unneeded).unlink(missing_ok=True)


def store(folder):
    cohort = simulate.methylation(60, 12, n_markers=3)
    followed = simulate.survival(60, 5, event_rate=0.7, competing=0.3).samples
    cohort.samples[["OS", "OS.time", "age"]] = followed[["OS", "OS.time", "age"]]
    tumour = (cohort.samples["status"] == "Tumor").to_numpy()
    cohort.samples["type"] = [f"type{1 + case * (1 + j % 2)}" for j, case in enumerate(tumour)]
    cohort.samples["hospital"] = ["north", "south", "west"] * 20
    reads = plasma(60, 4, fractions=(0.2, 0.5))
    reads.samples.index = cohort.samples.sort_values("status").index[
        reads.samples["status"].argsort().argsort()
    ]
    ps.convert(cohort, out=folder / "cohort.h5ad")
    ps.convert(reads, out=folder / "reads.h5ad")
    for name, (analyse, options) in ANALYSES.items():
        data = inputs(folder, name)
        small = {"max_panel": 3, "permutations": 0, "repeats": 1}
        found = analyse(**data, **small, **options, out=folder / name)
        ps.predict(found.model, **data, out=folder / f"{name}.csv")
        without_pages(folder / name)

    other = simulate.methylation(60, 12, n_markers=3, seed=1)
    other.samples.index = "other-" + other.samples.index
    other.values[:] = 0.3 + 0.5 * other.values
    elsewhere = ps.classify(other, label="status", **small).model
    data = folder / "cohort.h5ad"
    adapted = ps.adapt(elsewhere, data, out=folder / "adapted")
    ps.predict(adapted.model, data, out=folder / "adapted.csv")
    ps.validate(elsewhere, data, label="status", study="hospital", out=folder / "validated")
    without_pages(folder / "adapted")
    without_pages(folder / "validated")


if __name__ == "__main__":
    store(Path("tests", "stored", f"format-{FORMAT}"))
