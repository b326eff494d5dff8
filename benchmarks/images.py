"""An epoch of the network against the same one in PyTorch, on one core and simulated images."""

import runpy
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from panelsmith.learners.cnn import DEFAULT, PUBLISHED, Training

N_IMAGES, ROUNDS = 624, 5
REFERENCE = Path(__file__).parents[1] / "tests/reference/gradients.py"
in_pytorch = runpy.run_path(str(REFERENCE))["in_pytorch"]


def pytorch_epoch(training: Training, images: np.ndarray, y: np.ndarray, layout) -> None:
    """It is spared the distortions and the orthogonalising that our default pays for."""
    model = in_pytorch(training.network).to(memory_format=layout)
    kind = torch.optim.SGD if training.plain else torch.optim.AdamW
    optimizer = kind(model.parameters(), training.learning_rate)
    x, target = torch.from_numpy(images).movedim(-1, 1), torch.from_numpy(y).float()
    for rows in torch.randperm(len(y)).split(training.batch_size):
        optimizer.zero_grad()
        logits = model(x[rows].contiguous(memory_format=layout))[:, 0]
        torch.nn.functional.binary_cross_entropy_with_logits(logits, target[rows]).backward()
        optimizer.step()


def our_epoch(training: Training, pixels: np.ndarray, y: np.ndarray) -> None:
    next(replace(training, epochs=1).run(pixels, y, 0))


def core_seconds(run) -> float:
    """The best of several, after one that compiles and warms up."""
    times = []
    for _ in range(ROUNDS + 1):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times[1:])


if __name__ == "__main__":
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, N_IMAGES).astype(float)
    for name, training in {"default": DEFAULT, "published": PUBLISHED}.items():
        pixels = rng.random((training.network.size**2, N_IMAGES), np.float32)
        images = training.network.images(pixels)
        with threadpool_limits(1):
            ours = core_seconds(partial(our_epoch, training, pixels, y))
            theirs = min(
                core_seconds(partial(pytorch_epoch, training, images, y, layout))
                for layout in (torch.contiguous_format, torch.channels_last)
            )
        print(
            f"{name}: panelsmith {ours:.3f} s, PyTorch {theirs:.3f} s an epoch of {N_IMAGES} "
            f"images; {theirs / ours:.2f}x as fast"
        )
