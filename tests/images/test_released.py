"""Models of images that release 0.2 stored, from simulated scans. Never remake them."""

from pathlib import Path

import pandas as pd
import pytest

import panelsmith as ps

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("kind", ["cnn", "pretrained"])
def test_a_stored_model_scores_marked_images_as_it_did(kind, tmp_path):
    options = {}
    if kind == "pretrained":
        pytest.importorskip("transformers", reason="needs the extra 'vision'")
        options["backbone"] = RELEASED / "backbone"
    expected = pd.read_csv(RELEASED / f"{kind}.csv")
    ps.load_model(RELEASED / kind).save(tmp_path / "again.json")
    for model in (RELEASED / kind, tmp_path / "again.json"):
        scored = ps.predict(model, RELEASED / "scans", **options)
        pd.testing.assert_frame_equal(
            scored.drop(columns="flag"), expected.drop(columns="flag"), check_dtype=False, atol=1e-4
        )
