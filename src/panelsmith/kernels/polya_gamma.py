"""Exact Polya-Gamma variates, by Devroye's alternating series (Polson, Scott and Windle 2013)."""

import math

import numpy as np

from panelsmith.kernels.jit import ordered_kernel

_JOIN = 0.64  # where the density's two series meet
_SURE = 0.994  # the series' second term is under 0.6% of its first, on either side


@ordered_kernel
def polya_gamma(tilt: float, rng: np.random.Generator) -> float:
    """One draw of PG(1, ``tilt``), for a finite tilt.

    The envelope's inverse Gaussian piece is left whole, and its draws past the join are rejected:
    that spares the two normal distribution functions which its truncated mass would cost.
    """
    z = abs(tilt) / 2
    rate = math.pi**2 / 8 + z * z / 2
    odds = math.pi / (4 * rate) * math.exp(z - rate * _JOIN)
    while True:
        if rng.random() * (1 + odds) < odds:
            x = _JOIN - math.log(1 - rng.random()) / rate
            decay = math.pi**2 * x / 2
        else:
            half = rng.standard_normal() ** 2 / 2
            x = 1 / (z + half + math.sqrt(half * (2 * z + half)))
            if rng.random() * (1 + z * x) > 1:
                x = 1 / (z * z * x)
            if not x <= _JOIN:
                continue
            decay = 2 / x
        height, series = rng.random(), 1.0
        if height > _SURE:
            for n in range(1, 4):  # the next term is below 1e-50
                series += (1 - 2 * (n % 2)) * (2 * n + 1) * math.exp(-n * (n + 1) * decay)
        if height <= series:
            return x / 4
