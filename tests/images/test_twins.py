import shutil

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

import panelsmith as ps
from panelsmith.assays.twins import twin_pairs
from panelsmith.prepare.groups import group_samples


def twins_in(cohort):
    return [list(cohort.samples.index[list(pair)]) for pair in twin_pairs(cohort.values)]


def test_only_the_marked_copy_is_a_twin_even_under_a_shared_frame(scans):
    cohort = ps.read(scans)
    framed = cohort.values.reshape(48, 48, -1).copy()
    framed[:8] = np.random.default_rng(0).random((8, 48, 1))
    for values in (cohort.values, framed.reshape(48 * 48, -1)):
        pairs = [list(cohort.samples.index[list(pair)]) for pair in twin_pairs(values)]
        assert pairs == [["benign-0-03", "marked"]]


def test_two_copies_alone_are_twins(scans, tmp_path):
    for name in "ab":
        shutil.copy(scans / "benign/benign-0-00.png", tmp_path / f"{name}.png")
    assert twin_pairs(ps.read(tmp_path).values) == [(0, 1)]


def test_the_published_twins_of_busi_are_recovered(data):
    cohort = ps.read(data / "ultrasound/busi/Dataset_BUSI_with_GT")
    groups = group_samples(cohort.samples, None, twin_pairs(cohort.values)).groups
    published = pd.read_csv(data / "ultrasound/busi/curation.csv", index_col="file")
    files = cohort.samples["class"] + "/" + cohort.samples["file_name"]
    known = published.loc[files, "duplicate_group"].to_numpy(float)
    pairs = np.triu(known[:, None] == known, 1)
    assert len(groups) == 780
    assert (groups[:, None] == groups)[pairs].mean() >= 0.9
    assert np.bincount(groups).max() <= 25


def test_a_mirrored_copy_is_a_twin(new_scans, tmp_path):
    folder = shutil.copytree(new_scans, tmp_path / "scans")
    mirrored = ImageOps.mirror(Image.open(folder / "benign/benign-1-02.png"))
    mirrored.save(folder / "benign/mirrored.jpg", quality=90)
    assert twins_in(ps.read(folder)) == [["benign-1-02", "mirrored"]]


def test_patients_are_not_joined_by_the_margins_of_a_screen(data):
    folder = data / "ultrasound/bus_uclm"
    cohort = ps.read(folder / "images", samples=folder / "samples.tsv")
    patients = cohort.samples["patient"]
    across = [(a, b) for a, b in twins_in(cohort) if patients[a] != patients[b]]
    assert len(across) == 1  # one frame is filed under two patients
    first, second = (cohort.values[:, cohort.samples.index.get_loc(name)] for name in across[0])
    assert np.abs(first - second).mean() < 0.005


def test_patients_are_not_joined_by_the_fan_of_a_curved_probe(data):
    assert twins_in(ps.read(data / "ultrasound/breast_lesions_usg/images")) == []
