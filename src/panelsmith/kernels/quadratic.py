"""Newton steps: the minimum of the penalised quadratic model on a working set.

The first ``n_free`` of its ``rows`` have no penalty. ``slope`` is the loss's gradient in ``beta``.
"""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.kernels.jit import kernel
from panelsmith.kernels.losses import Loss, hessian_product
from panelsmith.kernels.simd import add_scaled16

_MAX_SWEEPS = 200  # a limit only: an unfinished step still descends, and the next round goes on
_DAMPING = 1e-6  # above float32's error in the Hessian, which under separation is all there is


@kernel
def violation(
    beta: Floats, slope: Floats, n_free: int, m: int, l1: float, l2: float
) -> tuple[float, float]:
    """Return the worst breach of the optimality conditions, and the penalty's largest gradient."""
    worst = 0.0
    scale = l1
    for j in range(m):
        if j < n_free:
            worst = max(worst, abs(slope[j]))
        elif beta[j] == 0.0:
            worst = max(worst, abs(slope[j]) - l1)
        else:
            worst = max(worst, abs(slope[j] + l2 * beta[j] + np.copysign(l1, beta[j])))
            scale = max(scale, l2 * abs(beta[j]))
    return worst, scale


@kernel
def descent_step(
    rows: Floats,
    loss: Loss,
    state: Floats,
    beta: Floats,
    slope: Floats,
    n_free: int,
    l1: float,
    l2: float,
    accuracy: float,
    step: Floats,
) -> None:
    """Write the ``step`` that coordinate descent finds on the quadratic model's Gram matrix."""
    m, n = rows.shape
    width = (m + 15) // 16 * 16  # whole SIMD vectors
    curved = np.zeros((width, n), np.float32)
    hessian_product(loss, state, rows, curved)
    gram = np.dot(rows, curved.T)
    moved = np.zeros(width, np.float32)  # gram @ step
    point = np.empty(m)
    new_slope = np.empty(m)
    inverse = np.empty(m)
    past = np.zeros((2, 2, m))  # the step and its image, after each of the last two sweeps
    for j in range(m):
        point[j] = beta[j]
        inverse[j] = 1.0 / (max(gram[j, j], 0.0) + (l2 if j >= n_free else 0.0) + _DAMPING)
    for sweep in range(_MAX_SWEEPS):
        for j in range(m):
            old = point[j]
            lasso, ridge = (l1, l2) if j >= n_free else (0.0, 0.0)
            unshrunk = old - (slope[j] + ridge * old + moved[j]) * inverse[j]
            threshold = lasso * inverse[j]
            point[j] = max(unshrunk - threshold, 0.0) + min(unshrunk + threshold, 0.0)
            if point[j] != old:
                change = np.float32(point[j] - old)
                for i in range(0, width, 16):
                    add_scaled16(moved, i, gram, j * width + i, change)
        for j in range(m):
            step[j] = point[j] - beta[j]
            new_slope[j] = slope[j] + moved[j]
        if violation(point, new_slope, n_free, m, l1, l2)[0] <= accuracy:
            break

        # Correlated features make sweeps zigzag, so go on along the line from two sweeps ago
        # (parallel tangents), to its lowest point or the first change of sign.
        earlier = past[sweep % 2]
        fall = 0.0
        curvature = 0.0
        most = np.inf
        for j in range(m):
            along, at = step[j] - earlier[0, j], point[j]
            lasso, ridge = (l1, l2) if j >= n_free else (0.0, 0.0)
            fall -= along * (
                new_slope[j] + ridge * at + np.copysign(lasso, at if at != 0 else along)
            )
            curvature += along * (moved[j] - earlier[1, j] + ridge * along)
            if lasso > 0 and along * at < 0:
                most = min(most, -at / along)
        length = min(fall / curvature, most, 100.0) if fall > 0 and curvature > 0 else 0.0
        for j in range(m):
            point[j] += length * (step[j] - earlier[0, j])
            moved[j] += length * (moved[j] - earlier[1, j])
            earlier[0, j], earlier[1, j] = point[j] - beta[j], moved[j]


@kernel
def conjugate_step(
    rows: Floats,
    loss: Loss,
    state: Floats,
    beta: Floats,
    slope: Floats,
    n_free: int,
    l2: float,
    accuracy: float,
    step: Floats,
) -> None:
    """Write the ``step`` that conjugate gradients find, which without L1 need no Gram matrix."""
    m, n = rows.shape
    residual = np.empty(m)
    direction = np.empty(m, np.float32)
    image = np.empty(m, np.float32)
    along, curved = np.empty((1, n), np.float32), np.empty((1, n), np.float32)
    size = 0.0
    for j in range(m):
        step[j] = 0.0
        direction[j] = residual[j] = -slope[j] - (l2 * beta[j] if j >= n_free else 0.0)
        size += residual[j] ** 2
    for _ in range(_MAX_SWEEPS):
        np.dot(direction, rows, along[0])
        hessian_product(loss, state, along, curved)
        np.dot(rows, curved[0], image)
        curvature = 0.0
        for j in range(m):
            image[j] += ((l2 if j >= n_free else 0.0) + _DAMPING) * direction[j]
            curvature += image[j] * direction[j]
        if not curvature > 0.0:
            break
        length = size / curvature
        previous = size
        size = 0.0
        worst = 0.0
        for j in range(m):
            step[j] += length * direction[j]
            residual[j] -= length * image[j]
            size += residual[j] ** 2
            worst = max(worst, abs(residual[j]))
        if worst <= accuracy:
            break
        for j in range(m):
            direction[j] = residual[j] + size / previous * direction[j]
