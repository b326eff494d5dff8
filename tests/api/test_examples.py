import pytest

import panelsmith as ps


def test_the_files_say_that_they_are_simulated_and_are_read_as_meant(tmp_path):
    files = {path.name: path for path in ps.examples(tmp_path / "examples")}
    assert all(name.startswith("simulated_") for name in files)
    tissue = ps.read(
        files["simulated_tissue_betas.csv"], samples=files["simulated_tissue_sheet.csv"]
    )
    assert (tissue.assay, tissue.samples["status"].notna().sum()) == ("beta", 120)
    assert ps.read(files["simulated_blood.csv"]).features["detection_limits"].notna().sum() == 24


def test_a_folder_with_the_users_files_is_left_alone(tmp_path):
    (tmp_path / "mine.csv").write_text("a,b\n")
    with pytest.raises(ps.InputError, match=r"mine\.csv"):
        ps.examples(tmp_path, force=True)
