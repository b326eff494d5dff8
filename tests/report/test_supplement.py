"""What goes to a journal beside the report: the workbook, the metrics and the figures."""

from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from scipy.special import softmax
from support import classify, small, with_columns

import panelsmith as ps
from panelsmith import simulate


@pytest.fixture(scope="module")
def result():
    cohort = small()
    names = cohort.samples["status"].map({"Tumor": "=1+1", "Normal": "$a_$"})
    return classify(with_columns(cohort, status=names), positive="=1+1")


def test_the_workbook_holds_every_table_and_text_stays_text(result, tmp_path):
    page = result.save(tmp_path / "out").read_text("utf-8")
    book = openpyxl.load_workbook(tmp_path / "out" / "supplement.xlsx")
    tables = {f"Table {k + 1}" for k in range(page.count("<table"))}
    assert tables | {"metrics", "coefficients", "panel", "predictions"} <= set(book.sheetnames)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    stored = pd.read_excel(tmp_path / "out" / "supplement.xlsx", "predictions", engine="openpyxl")
    np.testing.assert_allclose(stored["probability_=1+1"], result.predictions["probability_=1+1"])


def test_the_metrics_are_a_table_too_and_stay_estimates_when_opened_again(result, tmp_path):
    result.save(tmp_path / "out")
    stored = pd.read_csv(tmp_path / "out" / "metrics.tsv", sep="\t", index_col="metric")
    pd.testing.assert_frame_equal(stored, result.metrics_table)
    assert stored.loc["auc"].tolist() == pytest.approx(list(vars(result.metrics["auc"]).values()))
    assert ps.load_result(tmp_path / "out").metrics == result.metrics


def test_the_coefficients_of_every_class_give_the_models_probabilities(tmp_path):
    cohort = simulate.subtypes(90, 40, n_markers=6, effect=2.0)
    found = ps.classify(cohort, label="status", model="lasso", permutations=0, out=tmp_path / "o")
    table = pd.read_excel(tmp_path / "o" / "supplement.xlsx", "coefficients", engine="openpyxl")
    values = pd.DataFrame(cohort.values.astype(float), cohort.features.index)
    inputs = {}
    for name, rows in table.groupby("class"):
        weights = {
            kind: part.set_index("term")["coefficient"] for kind, part in rows.groupby("kind")
        }
        score = (
            weights["intercept"].item() + weights["marker"] @ values.loc[weights["marker"].index]
        )
        inputs[name] = weights["calibration"]["slope"] * score + weights["calibration"]["intercept"]
    predicted = found.model.predict(cohort)[[f"probability_{name}" for name in inputs]]
    np.testing.assert_allclose(softmax(pd.DataFrame(inputs), axis=1), predicted, atol=1e-6)


def test_a_long_table_is_cut_and_the_contents_say_so(tmp_path):
    cohort = simulate.methylation(30, 8_000)
    ps.scan(replace(cohort, samples=cohort.samples[["status"]]), label="status", out=tmp_path / "o")
    contents = pd.read_excel(
        tmp_path / "o" / "supplement.xlsx", "contents", index_col=0, engine="openpyxl"
    )
    assert "of 8,000 rows; scan.tsv has them all" in contents.loc["scan", "Holds"]


def test_a_figure_can_be_restyled_and_saved_in_any_format(result, tmp_path):
    figure = result.figures["roc"]
    assert figure.axes[0].get_ylabel() == "Sensitivity"
    figure.axes[0].lines[0].set(color="#ff00ff", linewidth=4)
    for suffix in ("png", "pdf", "svg"):
        result.figures["roc"].savefig(tmp_path / f"roc.{suffix}")
    pixels = np.asarray(Image.open(tmp_path / "roc.png").convert("RGB"))
    assert (pixels == (255, 0, 255)).all(axis=-1).any()
    assert (tmp_path / "roc.pdf").read_bytes().startswith(b"%PDF")
    assert "Simulated data" in [text.get_text() for text in figure.texts]
    with pytest.raises(KeyError, match=r"choose from .*roc"):
        result.figures["rock"]


def test_every_figure_of_a_report_can_be_drawn_whatever_the_classes_are_called(result, tmp_path):
    result.save(tmp_path / "out")
    assert set(result.figures) == {path.stem for path in (tmp_path / "out").glob("figures/*")}
    for figure in result.figures.values():
        figure.draw_without_rendering()
