"""Images that get no call, and the devices that a backbone runs on."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

import panelsmith as ps
from panelsmith.io.images import backbone as backbones
from panelsmith.model.encoders import MIDDLE_LAYERS


def test_a_blank_or_tiny_image_gets_no_call(scans, new_scans, tmp_path):
    quick = {"folds": 3, "epochs": 1, "image_size": 32, "jobs": 1}
    options = {"label": "class", "positive": "malignant", "negative": "benign"}
    model = ps.classify(scans, model="cnn", **options, **quick).model
    shutil.copy(next(new_scans.rglob("*.png")), tmp_path / "scan.png")
    Image.new("L", (60, 48)).save(tmp_path / "black.png")
    Image.new("RGB", (60, 48), "white").save(tmp_path / "white.jpg")
    Image.new("L", (1, 1), 90).save(tmp_path / "dot.png")
    table = model.predict(tmp_path).set_index("sample")
    assert set(table.index[table["call"] == "no call"]) == {"black", "white", "dot"}
    assert table["flag"]["white"] == "the image is blank"
    assert "1 x 1" in table["flag"]["dot"]
    with pytest.raises(ps.InputError, match="--device is for"):
        model.predict(tmp_path, device="cpu")


def test_a_device_that_is_absent_is_refused(backbone, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    refused = pytest.raises(ps.InputError, match="no cuda device")
    with refused, backbones.find(backbone).running(MIDDLE_LAYERS, "cuda"):
        pass


def test_threads_take_turns_on_apples_gpu(backbone, monkeypatch):
    """The CPU stands in for the GPU, and notes whether another thread was on it."""
    in_use = threading.Lock()
    alone = []

    def to(tensor, target=None, **_):
        if target != "mps":
            return tensor
        alone.append(in_use.acquire(blocking=False))
        if alone[-1]:
            time.sleep(0.02)
            in_use.release()
        return tensor

    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    monkeypatch.setattr("torch.nn.Module.to", lambda network, device: network)
    found = backbones.find(backbone)
    network = found._load(2)
    monkeypatch.setattr(backbones.Backbone, "_load", lambda *_: network)
    monkeypatch.setattr("torch.Tensor.to", to)
    with found.running(MIDDLE_LAYERS, "mps") as embed, ThreadPoolExecutor(4) as pool:
        list(pool.map(embed, [Image.new("L", (60, 48))] * 8, [224] * 8))
    assert alone == [True] * 9
