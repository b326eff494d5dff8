"""An exponential that loops can run in SIMD lanes, which a call into the C library prevents."""

import math

import numpy as np
from numba import njit

EXP_LIMIT = 700.0
_LOG2_E, _LN_2 = math.log2(math.e), math.log(2)
_C = tuple(1 / math.factorial(k) for k in range(12))


@njit(inline="always")
def exp(x: float) -> float:
    """``e**x`` to a relative 1e-13, for ``abs(x) <= EXP_LIMIT``; meaningless beyond."""
    k = np.floor(x * _LOG2_E + 0.5)
    r = x - k * _LN_2
    high = _C[6] + r * (_C[7] + r * (_C[8] + r * (_C[9] + r * (_C[10] + r * _C[11]))))
    series = 1.0 + r * (1.0 + r * (_C[2] + r * (_C[3] + r * (_C[4] + r * (_C[5] + r * high)))))
    # Through int32, the only width that AVX2 converts to in lanes; the shift builds 2**k.
    return float(series * np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64))
