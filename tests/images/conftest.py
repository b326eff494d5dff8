"""Simulated ultrasound: speckle with a lesion somewhere, and a tiny backbone of random weights."""

import numpy as np
import pytest
from PIL import Image

LESIONS = {"benign": (0.4, 8), "malignant": (0.05, 16), "normal": (1, 0)}  # brightness, radius


def write_scans(folder, n, seed, classes=("benign", "malignant"), masks=True):
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:48, :60]
    for name in classes:
        (folder / name).mkdir(parents=True)
        for k in range(n):
            x, (row, column) = rng.gamma(30, 5, rows.shape), rng.uniform([12, 12], [36, 48])
            inside = np.hypot(rows - row, columns - column) < LESIONS[name][1]
            x[inside] *= LESIONS[name][0]
            stem = folder / name / f"{name}-{seed}-{k:02}"
            Image.fromarray(x.clip(0, 255).astype(np.uint8)).save(f"{stem}.png")
            if masks:
                Image.fromarray(inside).save(f"{stem}_mask.png")
    return folder


@pytest.fixture(scope="session")
def simulate_scans():
    return write_scans


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """Three classes of 20, and a marked copy of a benign image that is filed as malignant."""
    folder = write_scans(tmp_path_factory.mktemp("scans"), 20, 0, LESIONS)
    copy = np.array(Image.open(folder / "benign/benign-0-03.png"))
    copy[20, 10:30] = 255
    Image.fromarray(copy).save(folder / "malignant/marked.jpg", quality=90)
    return folder


@pytest.fixture(scope="session")
def new_scans(tmp_path_factory):
    return write_scans(tmp_path_factory.mktemp("new"), 8, 1, masks=False)


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    torch = pytest.importorskip("torch", reason="needs the extra 'vision'")
    transformers = pytest.importorskip("transformers", reason="needs the extra 'vision'")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2, patch_size=28, image_size=224
    )
    folder = tmp_path_factory.mktemp("tiny-backbone")
    transformers.Dinov2Model(config).save_pretrained(folder)
    return folder
