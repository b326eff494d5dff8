import json
import shutil

import numpy as np
import pandas as pd
import pytest
import support
from PIL import Image

import panelsmith as ps
from panelsmith.errors import InputError
from panelsmith.io.images import backbone as backbones
from panelsmith.model.encoders import LATER_LAYERS, MIDDLE_LAYERS
from panelsmith.options.commands import ClassifyOptions
from panelsmith.pipeline.images import model_names

TWO = {"label": "class", "positive": "malignant", "negative": "benign", "folds": 3, "repeats": 1}
CNN = {"model": "cnn", "image_size": 24, "epochs": 20, "batch_size": 8}


@pytest.fixture(scope="module", params=["cnn", "pretrained"])
def model_options(request):
    if request.param == "cnn":
        return CNN
    return {"backbone": request.getfixturevalue("backbone"), "permutations": 19}


@pytest.fixture(scope="module")
def analysis(scans, model_options, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    return ps.classify(scans, out=out, jobs=2, **TWO | model_options), out


@pytest.fixture(scope="module")
def pretrained(scans, backbone, tmp_path_factory):
    out = tmp_path_factory.mktemp("pretrained")
    return ps.classify(scans, backbone=backbone, permutations=0, out=out, **TWO), out


def test_lesions_are_told_apart_and_twins_share_a_fold(analysis):
    result, _ = analysis
    assert result.metrics["auc"].value > 0.9
    assert result.permutation.p == (None if result.images.network else 0.05)
    twins = result.predictions.set_index("sample").loc[["benign-0-03", "marked"]]
    assert twins["fold"].nunique() == twins["group"].nunique() == 1
    assert "conflicting-duplicates" in [notice.code for notice in result.warnings]


def test_report_shows_maps_errors_and_conflicting_twins_and_no_markers(analysis):
    result, out = analysis
    held = result.predictions
    wrong = set(held.loc[held["call"] != held["observed"], "sample"])
    assert wrong & {"marked", "benign-0-03"}  # one of the two labels must be wrong
    assert set() < {look.picture.sample for look in result.images.worst} <= wrong
    assert "Conflict: malignant" in (out / "figures/twins.svg").read_text("utf-8")
    assert {"where-it-looked.svg", "worst-errors.svg"} <= {p.name for p in out.glob("figures/*")}
    assert (out / "figures/learning-curves.svg").exists() == bool(result.images.network)
    assert "marker" not in (out / "report.html").read_text("utf-8").lower()
    assert ps.load_result(out).images == result.images


def test_saved_model_predicts_like_the_fitted_one_without_masks(analysis, new_scans):
    result, out = analysis
    table = ps.predict(out, new_scans)
    pd.testing.assert_frame_equal(table, result.model.predict(new_scans))
    assert (table["call"] == table["sample"].str.split("-").str[0]).mean() > 0.85
    alone = ps.predict(out, new_scans / "benign/benign-1-00.png")["probability_malignant"]
    assert alone[0] == pytest.approx(table["probability_malignant"][0], abs=1e-4)


def test_validation_leaves_out_a_renamed_training_image(analysis, scans, new_scans, tmp_path):
    folder = shutil.copytree(new_scans, tmp_path / "new")
    shutil.copy(scans / "benign/benign-0-00.png", folder / "benign/disguised.png")
    found = ps.validate(analysis[1], folder, label="class", out=tmp_path / "out")
    assert [each.sample for each in found.data.excluded] == ["disguised"]
    assert found.metrics["auc"].value > 0.9
    assert "marker" not in (tmp_path / "out/report.html").read_text("utf-8").lower()


def test_held_out_images_and_masks_cannot_change_what_their_fold_fitted(
    analysis, scans, model_options, tmp_path
):
    before = analysis[0].predictions.set_index("sample")
    fold = before[(before["fold"] == 1) & ~before.index.isin(["benign-0-03", "marked"])].index
    folder = shutil.copytree(scans, tmp_path / "scans")
    for sample in fold:
        Image.new("1", (60, 48), 1).save(next(folder.glob(f"*/{sample}_mask.png")))
    path = next(folder.glob(f"*/{fold[0]}.png"))
    Image.fromarray(255 - np.asarray(Image.open(path))).save(path)
    after = ps.classify(folder, jobs=1, **TWO | model_options).predictions.set_index("sample")
    pd.testing.assert_frame_equal(after.loc[fold[1:]], before.loc[fold[1:]])


def test_three_classes_are_learned_and_saved(scans, new_scans, model_options, tmp_path):
    result = ps.classify(scans, label="class", folds=3, repeats=1, out=tmp_path, **model_options)
    assert result.metrics["auc"].value > 0.85
    pd.testing.assert_frame_equal(ps.predict(tmp_path, new_scans), result.model.predict(new_scans))


def test_labels_unrelated_to_the_images_score_at_chance(simulate_scans, model_options, tmp_path):
    folder = simulate_scans(tmp_path, 60, 5, ["benign"])
    sheet = pd.DataFrame({"id": [f"benign-5-{k:02}" for k in range(60)], "coin": ["a", "b"] * 30})
    options = {"label": "coin", "positive": "a", "folds": 3, "repeats": 1} | model_options
    result = ps.classify(folder, samples=sheet, **options)
    assert result.metrics["auc"].low < 0.5
    assert "no-signal" in [notice.code for notice in result.warnings]


def test_published_settings_are_options_and_the_loss_is_recorded(scans):
    network = ps.classify(scans, network="published", epochs=2, **TWO).images.network
    assert (network.image_size, network.batch_size, network.learning_rate) == (112, 16, 0.005)
    assert len(network.training_loss) == len(network.held_out_loss) == 2


def test_the_map_finds_the_lesion_in_held_out_images(pretrained, scans):
    for look in pretrained[0].images.surest:
        mask = Image.open(next(scans.glob(f"*/{look.picture.sample}_mask.png"))).convert("L")
        heat = np.array(look.heat)
        inside = np.asarray(mask.resize(heat.shape[::-1])) > 127
        assert heat[inside].mean() > 2 * heat[~inside].mean()


def test_training_needs_no_masks_and_models_are_compared(simulate_scans, backbone, tmp_path):
    folder = simulate_scans(tmp_path / "scans", 16, 2, masks=False)
    options = TWO | CNN | {"model": "pretrained,cnn", "backbone": backbone}
    result = ps.classify(folder, out=tmp_path / "out", **options)
    assert not result.images.backbone.finds_lesions
    assert min(result.comparison[name].value for name in ("pretrained", "cnn")) > 0.9


def test_an_image_is_embedded_once(pretrained, scans, backbone, monkeypatch):
    monkeypatch.delattr(backbones.Backbone, "running")
    again = ps.classify(scans, backbone=backbone, permutations=0, **TWO)
    pd.testing.assert_frame_equal(again.predictions, pretrained[0].predictions)


def test_a_model_file_cannot_choose_a_folder_or_a_download(
    pretrained, backbone, new_scans, tmp_path, monkeypatch
):
    monkeypatch.setenv("PANELSMITH_CACHE", str(tmp_path / "another-user"))
    out = shutil.copytree(pretrained[1], tmp_path / "out")
    model = json.loads((out / "model.json").read_text())
    for name in (str(backbone), "stranger/weights"):
        model["encoder"]["backbone"] = name
        (out / "model.json").write_text(json.dumps(model))
        with pytest.raises(InputError, match="If you trust it"):
            ps.predict(out, new_scans)
    assert len(ps.predict(out, new_scans, backbone=backbone)) == 16


def test_code_named_by_a_backbones_configuration_is_ignored(pretrained, backbone, tmp_path):
    folder = shutil.copytree(backbone, tmp_path / "backbone")
    (folder / "custom.py").write_text("raise SystemExit")
    config = json.loads((folder / "config.json").read_text())
    config |= {"auto_map": {"AutoModel": "custom.Model"}, "_attn_implementation": "no-such-kind"}
    (folder / "config.json").write_text(json.dumps(config))
    found = backbones.find(folder)
    with found.running(MIDDLE_LAYERS) as embed:
        assert embed(Image.new("L", (90, 40)), 224).shape == (5, 12, 32)
    assert found.sha256 == pretrained[0].images.backbone.sha256


def test_a_changed_or_pickled_backbone_is_refused(pretrained, backbone, new_scans, tmp_path):
    folder = shutil.copytree(backbone, tmp_path / "backbone")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(InputError, match="checksums differ"):
        ps.predict(pretrained[1], new_scans, backbone=folder)
    with (
        pytest.raises(InputError, match="lacks the weights"),
        backbones.find(folder).running(LATER_LAYERS),
    ):
        pass
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="pickles are not read"):
        backbones.find(folder)


def test_a_resnet_classifier_serves_as_a_backbone(backbone, tmp_path):
    import transformers

    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8, 12, 16], depths=[1] * 3)
    transformers.ResNetForImageClassification(config).save_pretrained(tmp_path)
    with backbones.find(tmp_path).running(MIDDLE_LAYERS) as embed:
        assert embed(Image.new("L", (90, 40)), 224).shape == (20, 40, 12)


def test_weights_that_cannot_be_downloaded_name_the_fix(backbone, monkeypatch):
    def unreachable(*_, **__):
        raise OSError("Network is unreachable")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(InputError, match="PANELSMITH_OFFLINE"):
        backbones.find(backbones.DEFAULT)
    monkeypatch.delenv("PANELSMITH_OFFLINE")
    with pytest.raises(InputError, match=r"unreachable.*--backbone a folder"):
        backbones.find(backbones.DEFAULT)


def test_without_the_extra_the_default_is_the_network(scans, monkeypatch):
    monkeypatch.setattr(backbones, "installed", lambda: False)
    assert model_names(ClassifyOptions()) == ["cnn"]
    with pytest.raises(InputError, match=r"\.\[vision\]"):
        ps.classify(scans, model="pretrained", **TWO)
    monkeypatch.setattr(backbones, "installed", lambda: True)
    assert model_names(ClassifyOptions()) == ["pretrained"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "lasso"}, "pretrained or cnn"),
        ({"max_panel": 3}, "--max-panel does not apply"),
        ({"model": "pretrained", "epochs": 3}, "--epochs goes with --model cnn"),
        ({"image_size": 4}, "--image-size"),
    ],
)
def test_options_that_do_not_fit_are_refused(scans, options, message):
    with pytest.raises(InputError, match=message):
        ps.classify(scans, **TWO | options)


def test_images_and_matrices_are_not_mixed_up(analysis, scans, tmp_path):
    with pytest.raises(InputError, match="takes images"):
        ps.predict(analysis[1], support.small())
    with pytest.raises(InputError, match="--epochs is for images"):
        support.classify(support.small(), epochs=3)
    with pytest.raises(InputError, match="does not take images"):
        ps.scan(scans, label="class")
    with pytest.raises(InputError, match="not stored as h5ad"):
        ps.convert(scans, out=tmp_path / "x.h5ad")


def test_five_folds_give_a_learning_curve_from_their_own_finders(
    simulate_scans, backbone, tmp_path
):
    options = TWO | {"folds": 5, "permutations": 0, "backbone": backbone}
    result = ps.classify(simulate_scans(tmp_path, 25, 6), **options)
    assert [point.n for point in result.learning_curve] == [30, 40]
