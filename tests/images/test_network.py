import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from panelsmith.errors import InputError
from panelsmith.learners.cnn import DEFAULT
from panelsmith.model.network import Network, NetworkScorer

PYTORCH = json.loads((Path(__file__).parents[1] / "reference/gradients.json").read_text())
SMALL = replace(DEFAULT, network=Network(32, (4, 8, 8), 8, 1), epochs=12, learning_rate=0.01)


def spotted(n, seed):
    """Simulated pixels (features, samples); every second image has a bright spot at upper left."""
    x, y = np.random.default_rng(seed).uniform(0, 0.4, (n, 32, 32)), np.arange(n) % 2.0
    x[y > 0, 8:16, 8:16] += 0.4
    return x.reshape(n, -1).T, y


@pytest.mark.parametrize("case", PYTORCH.values(), ids=PYTORCH)
def test_logits_loss_and_gradients_equal_pytorchs(case):
    network, weights = Network(*case["network"]), np.float32(case["weights"])
    size = network.size
    images = np.sin(np.arange(3 * size * size) ** 2 / 7).reshape(3, size, size, 1).astype("f4")
    y, shares = np.array([1.0, 0.0, 1.0]), np.array([0.25, 0.5, 0.25])
    loss, gradient = network.gradient(weights, images, y, shares)
    assert all(part.any() for _, part in network.parts(gradient) if part.size)
    np.testing.assert_allclose(network.logits(weights, images), case["logits"], rtol=1e-5)
    assert loss == pytest.approx(case["loss"], rel=1e-5)
    np.testing.assert_allclose(gradient, case["gradient"], rtol=1e-4, atol=1e-5)


def test_network_learns_a_spot_and_its_map_points_there():
    (values, y), (new, truth) = spotted(64, 0), spotted(20, 1)
    losses, history = zip(*SMALL.run(values, y, 0), strict=True)
    scorer = NetworkScorer(SMALL.network, True, history[-1])
    assert losses[-1] < 0.2 < losses[0]
    assert ((scorer.score(new, None) > 0) == truth).all()
    heat = scorer.maps(new[:, truth > 0]).mean(axis=0)  # at half the image's resolution
    assert heat[4:8, 4:8].max() == heat.max() > 3 * heat[10:].mean()


def test_an_images_score_ignores_its_brightness_and_its_companions():
    values = spotted(40, 0)[0]
    scorer = NetworkScorer(SMALL.network, True, SMALL.network.initial(np.random.default_rng(0)))
    alone = scorer.score(3 * values[:, 35:36] + 10, None)
    assert alone[0] == pytest.approx(scorer.score(values, None)[35], abs=1e-4)


def test_divergence_names_the_flag_to_change():
    values, y = spotted(32, 0)
    wild = replace(SMALL, plain=True, learning_rate=1e6)
    with pytest.raises(InputError, match="--learning-rate"):
        list(wild.run(values, y, 0))
