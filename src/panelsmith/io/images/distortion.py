"""An image as another scanner might show it, for training."""

import numpy as np
from PIL import Image, ImageFilter, ImageOps

_SIDE = 256  # the filters' radii are for this scale


def distorted(image: Image.Image, seed: int) -> Image.Image:
    """``reframed``, with another speckle filter, grey curve, gain and noise."""
    rng = np.random.default_rng([seed, 1])
    filters = [
        ImageFilter.MedianFilter(3),
        ImageFilter.GaussianBlur(rng.uniform(0.2, 1)),
        ImageFilter.UnsharpMask(2, 120, 0),
    ]
    x = np.asarray(reframed(image, seed).filter(filters[rng.integers(len(filters))])) / 255
    x = x ** np.exp(rng.uniform(-0.5, 0.5)) * rng.uniform(0.7, 1.2)
    x *= 1 + rng.uniform(0, 0.12) * rng.standard_normal(x.shape)
    return Image.fromarray((255 * x.clip(0, 1)).astype(np.uint8))


def reframed(image: Image.Image, seed: int) -> Image.Image:
    """Mirrored, in a wider and deeper field of view. One seed moves an image and its mask alike."""
    rng = np.random.default_rng([seed, 0])
    x = np.asarray(ImageOps.contain(image, (_SIDE, _SIDE)))[:, ::-1]
    height, width = x.shape
    left, right = (width * rng.uniform(0, 0.2, 2)).astype(int)
    top, depth = (height * rng.uniform([0, 0.9], [0.08, 1.35])).astype(int)
    deep = np.pad(x[-(height // 4 + 1) :], ((0, height), (0, 0)), "symmetric")[-height:]
    x = np.vstack([x, (deep * np.linspace(1, 0.4, height)[:, None]).astype(np.uint8)])[:depth]
    x = np.pad(x, ((0, 0), (left, right)), "symmetric" if rng.random() < 0.6 else "constant")
    return Image.fromarray(np.pad(x, ((top, 0), (0, 0))))
