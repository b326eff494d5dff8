"""The page that predict writes for each patient, and the checksum that ties it to its model."""

import hashlib
import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import panelsmith as ps
from panelsmith import simulate
from panelsmith.errors import Notice

QUICK = {"folds": 3, "repeats": 1, "permutations": 0, "jobs": 1, "model": "ridge", "top": 5}
SCRIPT = "<script>alert(1)</script>"


def pages_of(model, data, folder, **options):
    table = ps.predict(model, data, out=folder, report=True, **options)
    paths = (folder / "predictions-pages").glob("*.html")
    return table.set_index("sample"), {path.stem: path.read_text("utf-8") for path in paths}


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.split("<body>")[1])).split())


def reasons_in(page):
    rows = re.findall(r'<th scope="row">(.*?)</th>(.*?)</tr>', page)
    return {html.unescape(name): re.findall(r">([^<]+)</td>", cells) for name, cells in rows}


@pytest.fixture(scope="module")
def trained(tumours, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "run"
    ps.classify(tumours, label="status", covariates="stage", out=folder, **QUICK)
    return folder


@pytest.fixture(scope="module")
def new(tumours):
    return tumours.without(np.arange(60) >= 6, "not asked for")


def test_every_report_shows_the_checksum_of_the_file(trained, new, tmp_path):
    checksum = hashlib.sha256((trained / "model.json").read_bytes()).hexdigest()
    _, pages = pages_of(trained, new, tmp_path)
    assert len(pages) == 6
    for page in [*pages.values(), (trained / "report.html").read_text("utf-8")]:
        assert checksum in page.split("</section>")[0]
    others = simulate.methylation(40, 120, n_markers=4, effect=2.0, seed=1)
    others = replace(others, samples=others.samples.assign(stage=["I", "II"] * 20))
    checked = ps.validate(trained, others, label="status", shared_ids="different")
    assert checked.model_sha256 == checksum
    assert ps.load_result(trained).model.sha256 == ps.load_model(trained).sha256 == checksum


def test_the_reasons_add_up_to_the_differences_between_patients(trained, new, tmp_path):
    table, pages = pages_of(trained, replace(new, values=np.nan_to_num(new.values)), tmp_path)
    rest = []
    for sample, page in pages.items():
        assert f'<p class="call">Call: {table.loc[sample, "call"]}</p>' in page
        reasons = reasons_in(page)
        assert set(reasons) == {*ps.load_model(trained).features, "stage"}
        effects = [float(cells[2]) for cells in reasons.values()]
        assert [cells[3] == "Tumor" for cells in reasons.values()] == [each > 0 for each in effects]
        rest.append(logit(table.loc[sample, "probability_Tumor"]) - sum(effects))
    assert np.ptp(logit(table["probability_Tumor"].to_numpy(float))) > 2
    assert np.ptp(rest) < 0.06  # six effects, each rounded to two decimals


def test_a_page_has_its_own_flags_and_names_no_other_patient(trained, new, tmp_path):
    first, second, third, *_ = ids = list(new.samples.index)
    values = new.values.copy()
    values[:, 0] = np.nan
    swapped = Notice("sex-mismatch", f"{second!r}, {third!r} may be swapped.", (second, third))
    of_another = Notice("sex-mismatch", "'SIM00030', which was left out, may be swapped.")
    cohort = replace(new, values=values).noting([swapped, of_another])
    _, pages = pages_of(trained, cohort, tmp_path)
    texts = {sample: text_of(page) for sample, page in pages.items()}
    assert "No call" in texts[first]
    assert "of the panel, by weight, was measured" in texts[first]
    assert "Probability" not in texts[first]
    assert not reasons_in(pages[first])
    assert {sample for sample, text in texts.items() if "swapped" in text} == {second, third}
    for sample, text in texts.items():
        assert [each for each in ids if each in text] == [sample]


def test_hostile_ids_stay_text_and_stay_in_the_folder(trained, new, tmp_path):
    ids = [SCRIPT, "../../up", "a/b", "A:B", "CON", "\x1b[2J" + "x" * 400]
    _, pages = pages_of(trained, replace(new, samples=new.samples.set_axis(ids)), tmp_path / "out")
    assert len({name.lower() for name in pages}) == len(list(tmp_path.rglob("*.html"))) == 6
    assert not any("<script" in page or "\x1b" in page for page in pages.values())
    assert SCRIPT in text_of(pages["script_alert_1_script"])


def test_pages_are_replaced_only_by_force_and_need_a_place(trained, new, tmp_path):
    pages_of(trained, new, tmp_path)
    (tmp_path / "predictions.tsv").unlink()
    with pytest.raises(ps.InputError, match="--force"):
        pages_of(trained, new, tmp_path)
    fewer = new.without(np.arange(6) >= 2, "not asked for")
    assert len(pages_of(trained, fewer, tmp_path, force=True)[1]) == 2
    with pytest.raises(ps.InputError, match="pages of an earlier run"):
        ps.predict(trained, new, out=tmp_path, force=True)
    with pytest.raises(ps.InputError, match="give out"):
        ps.predict(trained, new, report=True)


def test_a_signature_says_that_its_score_is_relative_to_the_cohort(tumours, tmp_path):
    signature = pd.DataFrame({"feature": tumours.features.index[:3], "weight": [1, -1, 0.5]})
    table, pages = pages_of(signature, tumours, tmp_path)
    sample = table["score"].idxmax()
    effects = [float(cells[2]) for cells in reasons_in(pages[sample]).values()]
    assert sum(effects) == pytest.approx(table.loc[sample, "score"], abs=0.02)
    assert "only against the samples that were scored with this one" in pages[sample]


def test_a_prognosis_is_at_the_horizon_that_was_asked_for(strata, tmp_path):
    cohort = simulate.survival(160, 60, n_markers=2, effect=1.0)
    some = cohort.without(np.arange(160) >= 12, "not asked for")
    model = strata.parts["OS_large_arm"].model
    table, pages = pages_of(model, some, tmp_path, horizon=730.5)
    middling = table[table["survival_probability"].between(0.1, 0.9)]
    assert len(middling)
    for sample, row in middling.iterrows():
        assert f"Survival at 2 years {row['survival_probability']:.0%}" in text_of(pages[sample])
        assert f"Risk group: {row['call']}" in pages[sample]
