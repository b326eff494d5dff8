"""Remakes gradients.json with PyTorch, on simulated inputs: python tests/reference/gradients.py"""

import json
from pathlib import Path

import numpy as np
import torch
from torch import nn

from panelsmith.model.network import Network

CASES = {"bands": Network(30, (2, 3, 4), 5, 2), "published": Network(37, (2, 3, 4), 5, None)}


def in_pytorch(network: Network) -> nn.Sequential:
    """The same layout, written without our layers."""
    a, b, c = network.channels
    grid = -(-network.size // 8)
    tall, wide = (grid // network.bands, grid) if network.bands else (2, 2)
    convolutions = [nn.Conv2d(i, o, 5, stride=2, padding=2) for i, o in [(1, a), (a, b), (b, c)]]
    return nn.Sequential(
        *(layer for convolution in convolutions for layer in (convolution, nn.ReLU())),
        nn.MaxPool2d((tall, wide)),
        nn.Flatten(),
        nn.Linear(c * (grid // tall) * (grid // wide), network.hidden),
        nn.ReLU(),
        nn.Linear(network.hidden, 1),
    )


def inputs(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Images, classes and shares, from a formula that the test repeats."""
    images = np.sin(np.arange(3 * size * size) ** 2 / 7).reshape(3, size, size, 1)
    return images, np.array([1.0, 0.0, 1.0]), np.array([0.25, 0.5, 0.25])


def flat(model: nn.Sequential, network: Network, part: str) -> list[float]:
    """Parameters or their gradients in our order: channels last, each bias after its weights."""
    pieces = []
    for k, layer in enumerate(model):
        if hasattr(layer, "weight"):
            weight, bias = getattr(layer.weight, part), getattr(layer.bias, part)
            if k == 8:  # PyTorch flattens channels first
                weight = weight.reshape(len(weight), network.channels[-1], -1)
            pieces += [weight.movedim(1, -1).reshape(len(weight), -1).T.ravel(), bias]
    return torch.cat(pieces).tolist()


if __name__ == "__main__":
    fixture = {}
    for name, network in CASES.items():
        torch.manual_seed(1)
        model = in_pytorch(network).double()
        for parameter in model.parameters():
            parameter.data = torch.randn_like(parameter).mul(0.3).add(0.02).round(decimals=3)
        images, y, shares = map(torch.from_numpy, inputs(network.size))
        logits = model(images.movedim(-1, 1))[:, 0]
        loss = nn.functional.binary_cross_entropy_with_logits(logits, y, shares, reduction="sum")
        loss.backward()
        fixture[name] = {
            "network": [network.size, network.channels, network.hidden, network.bands],
            "weights": flat(model, network, "data"),
            "logits": logits.tolist(),
            "loss": loss.item(),
            "gradient": flat(model, network, "grad"),
        }
    Path(__file__).with_suffix(".json").write_text(json.dumps(fixture) + "\n")
