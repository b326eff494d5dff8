"""The guides' commands, run on simulated files of the names that they use."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import refresh_tutorials as tutorials
from support import with_columns
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith import simulate
from panelsmith.cli.commands import app

DOCS = Path(__file__).parents[1] / "docs"
# Every page with commands. Those of images need scans, and run in tests/images.
GUIDES = [
    page.stem
    for page in sorted(DOCS.glob("*.md"))
    if re.search("```(sh|python)", page.read_text("utf-8"))
    and page.stem not in ("architecture", "benchmarks", "images", "nesting")
]
QUICK = ["--permutations", "0", "--repeats", "1", "--folds", "3"]


def write(cohort, matrix, sheet=None):
    pd.DataFrame(cohort.values, cohort.features.index, cohort.samples.index).to_csv(
        matrix, sep="\t"
    )
    if sheet:
        cohort.samples.to_csv(sheet, sep="\t" if sheet.endswith(".tsv") else ",")


def write_two_hospitals():
    """Write two cohorts that record their follow-up in different words and units."""
    both = simulate.survival(80, 20, event_rate=0.7)
    days, died = both.samples["OS.time"].astype(float), both.samples["OS"].astype(int)
    oslo = pd.DataFrame({"os_months": days / 30.4, "died": died})
    lund = pd.DataFrame({"follow_up": days, "fate": died.map({1: "DOD", 0: "NED"})})
    write(replace(both, samples=oslo)[:40, :], "oslo.tsv", "oslo.csv")
    write(replace(both, samples=lund)[40:, :], "lund.tsv", "lund.csv")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort, rng = simulate.methylation(90, 120, effect=2.0), np.random.default_rng(0)
    followed = simulate.survival(90, 10, event_rate=0.7).samples
    cohort = with_columns(
        replace(cohort, samples=cohort.samples.join(followed)),
        subtype=["LumA", "LumB", "Basal"] * 30,
        stage=rng.choice(["Stage IA", "Stage II", "Stage IIIB"], 90),
        sex=rng.choice(["F", "M"], 90),
        **{"PFI": followed["OS"], "PFI.time": followed["OS.time"]},
    )
    write(cohort, "beta.tsv.gz", "samples.csv")
    cohort.samples.to_csv("clinical.tsv", sep="\t")
    write(simulate.methylation(10, 120, seed=1), "new.tsv.gz")
    for name, n in [("protein.tsv", 90), ("new_protein.tsv", 10)]:
        proteins = rng.normal(size=(20, n)) + rng.normal(size=(20, 1))
        names = pd.Index([f"P{j}" for j in range(20)], name="protein")
        patients = cohort.samples if n == 90 else simulate.methylation(10, 120, seed=1).samples
        pd.DataFrame(proteins, names, patients.index).to_csv(name, sep="\t")
    ids = cohort.features.index
    pd.DataFrame(0.1, ids, ["blood1", "blood2"]).to_csv("blood.tsv.gz", sep="\t")
    pd.DataFrame(
        {"chr": "chr1", "pos_hg19": 50 * np.arange(1, 121), "gene": "G"}, ids.rename("probe_id")
    ).to_csv("manifest.csv")
    others = simulate.methylation(60, 120, effect=2.0, seed=2)
    write(others, "pcr.tsv", "pcr.csv")
    series = simulate.methylation(24, 120, effect=2.0, seed=3)
    levels = np.where(series.samples["status"] == "Tumor", ["1%", "10%"] * 12, "blank")
    sheet = pd.DataFrame({"tumour_fraction": levels}, series.samples.index)
    write(replace(series, samples=sheet), "series.tsv", "series.csv")
    labs = simulate.counts(150, 150, prevalences=(0.5, 0.5, 0.5))
    for name, study in [("first", "lab1"), ("second", "lab2"), ("third", "lab3")]:
        lab = ps.read(labs, where=f"study={study}")
        sheet = lab.samples[["status"]].assign(age=rng.integers(40, 80, len(lab.samples)))
        write(replace(lab, samples=sheet), f"{name}.tsv.gz", f"{name}.csv")
    signature = pd.DataFrame({"feature": labs.features.index[:5], "weight": 1.0})
    signature.to_csv("published.tsv", sep="\t", index=False)
    write_two_hospitals()
    sick = np.arange(60) % 2
    table = pd.DataFrame(
        rng.normal(5, 2, (60, 2)) + 3 * sick[:, None], columns=["bare_nuclei", "mitoses"]
    )
    table = table.assign(diagnosis=np.where(sick, "malignant", "benign")).rename_axis("id")
    table.to_csv("wisconsin.csv")


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guides_commands_run(guide, files):
    text = (DOCS / f"{guide}.md").read_text("utf-8")
    blocks, names = re.findall(r"```(sh|python|toml)\n(.*?)```", text, re.S), {}
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        if language == "toml":
            Path("study.toml").write_text(f"permutations = 0\nrepeats = 1\n{code}")
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *words = shlex.split(line)
            assert program == "panelsmith"
            words += QUICK if words[0] in ("classify", "survival", "regress", "recalibrate") else []
            done = CliRunner().invoke(app, words, catch_exceptions=False)
            assert done.exit_code == 0, f"{line}\n{done.output}"
            if "--out" in words:
                assert Path(words[words.index("--out") + 1]).exists()


@pytest.mark.parametrize("page", tutorials.PAGES, ids=lambda page: page.stem)
def test_a_tutorial_shows_what_its_commands_give(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = page.read_text("utf-8")
    given = tutorials.refreshed(page).replace("\\report", "/report")
    decimal = re.compile(r"\d\.\d+")
    assert decimal.sub("", given) == decimal.sub("", shown), "run `make tutorials`"
    old, new = (list(map(float, decimal.findall(text))) for text in (shown, given))
    assert new == pytest.approx(old, abs=0.02)  # another processor may round a fold otherwise
    assert all(place.exists() and made.exists() for place, made in tutorials.figures(shown))


def test_links_between_pages_lead_somewhere():
    for page in [*DOCS.rglob("*.md"), DOCS.parent / "README.md"]:
        prose = re.sub(r"`[^`\n]+`", "", page.read_text("utf-8"))  # a pattern may look like a link
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
