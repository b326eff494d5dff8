"""Awkward names and degenerate results still give a true page."""

import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from panelsmith import report
from panelsmith.report.extras.landscape.figures import _tree
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.survival import CoxTerm, LogRank

SCRIPT = "<script>alert(1)</script>"


def renamed(record, names):
    text = msgspec.json.encode(record).decode()
    for old, new in names.items():
        text = text.replace(old, json.dumps(new)[1:-1])
    return msgspec.json.decode(text, type=type(record))


def test_users_text_stays_text(diagnosis, read):
    first, second = (marker.feature for marker in diagnosis.panel[:2])
    names = {"Tumor": "_hidden", "Normal": "$x^$ 腫瘍", first: SCRIPT, second: "a\x00\x1b[2J\nb"}
    names |= {"SIM00007": "=1+1", "simulated.tsv": "../x", "SIMGENE": "W" * 3_000}
    record = renamed(diagnosis, names)
    page = read(record)
    assert "script" not in page.tags
    assert all(name in page.text for name in (SCRIPT, "=1+1", "../x", "$x^$ 腫瘍"))
    for stem in ("heatmap", "marker-values", "pca", "confusion"):
        assert {"_hidden", "$x^$ 腫瘍"} <= set(page.labels[stem])
    assert any(label.startswith("<script>") for label in page.labels["coefficients"])
    assert max(len(label) for labels in page.labels.values() for label in labels) < 80
    assert all(line.isprintable() for line in report.summary(record))
    assert "\x1b" not in page.report.html


def test_a_folder_name_cannot_lead_a_link_elsewhere(overview, read):
    page = read(renamed(overview, {"OS_large_arm": "../x:#", "large arm": SCRIPT}))
    assert "..%2Fx%3A%23/report.html" in page.links
    assert f"OS in {SCRIPT}" in page.text


def test_an_empty_panel_is_an_answer(classify, read):
    page = read(classify(min_delta=0.99))
    assert "No panel was found" in page.text
    assert "No permutation test was run" in page.text
    assert not {"coefficients", "marker-values", "null-distribution"} & set(page.labels)


def test_one_feature_in_a_holdout_without_annotation(classify, diagnosis, read):
    page = read(classify(features=diagnosis.panel[0].feature, chosen_on="other", split="holdout"))
    assert "panel of 1 marker" in page.text
    assert "heatmap" in page.labels
    assert not {"folds", "selection-frequency", "panel-size", "manhattan"} & set(page.labels)
    assert "Gene" not in page.row("Feature")


def test_a_panel_of_thousands_is_cut_and_says_so(diagnosis, read):
    panel = [replace(diagnosis.panel[0], feature=f"f{k}") for k in range(2_000)]
    page = read(replace(diagnosis, panel=panel, formula=None))
    assert "panel of 2,000 markers" in page.text
    assert "The tables show the 50 with the largest weights" in page.text
    assert len(page.report.html) < 1_500_000


def test_absent_numbers_are_never_printed(prognosis, read):
    bare = {"coefficient": None, "standardized_coefficient": None, "neighbours": None}
    record = replace(
        prognosis,
        panel=[replace(marker, **bare) for marker in prognosis.panel],
        folds=[replace(fold, score=None) for fold in prognosis.folds],
        risk_groups=prognosis.risk_groups[:1],
        log_rank=LogRank(0.0, None, None),
        forest=[CoxTerm("flat", None, None, None), CoxTerm("wild", Estimate(9, 0, 1e99), 1, None)],
        landscape=replace(prognosis.landscape, heatmap=None, pca=None),
        **dict.fromkeys(["time_unit", "status_roc", "formula", "gain", "subsets"]),
        **{name: [] for name in ("time_roc", "calibration")},
        optimistic={},
    )
    page = read(record)
    assert "Every patient fell in one group" in page.text
    assert "Time" in page.labels["kaplan-meier"]
    assert page.row("flat")[1] == "not estimable"
    assert not {"None", "nan"} & {cell for row in page.rows for cell in row}


@pytest.mark.parametrize("assay", ["beta", "table"])
def test_samples_are_drawn_for_any_number_of_classes(scan, read, assay):
    names = [f"class {k}" for k in range(10)]
    heatmap, n = scan.landscape.heatmap, len(scan.landscape.labels)
    heatmap = replace(heatmap, values=[[None] * n, [7.0] * n, *heatmap.values[2:]])
    landscape = replace(scan.landscape, labels=[names[k % 10] for k in range(n)], heatmap=heatmap)
    page = read(replace(scan, landscape=landscape, data=replace(scan.data, assay=assay)))
    for stem in ("heatmap", "marker-values", "pca"):
        assert set(names) <= set(page.labels[stem])


def test_dendrograms_order_their_leaves_as_scipy_does(diagnosis):
    from scipy.cluster.hierarchy import leaves_list

    linkage = diagnosis.landscape.heatmap.sample_linkage
    assert _tree(linkage, len(linkage) + 1)[0].tolist() == leaves_list(np.array(linkage)).tolist()
