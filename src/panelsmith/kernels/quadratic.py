"""Newton steps: the penalised quadratic model on a working set, whose first ``c`` are free."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.kernels.jit import kernel
from panelsmith.kernels.losses import Loss, hessian_product
from panelsmith.kernels.simd import add_scaled16

_MAX_SWEEPS = 200
_DAMPING = 1e-6  # above float32's error in the Hessian, which under separation is all there is


@kernel
def violation(
    beta: Floats, slope: Floats, c: int, m: int, l1: float, l2: float
) -> tuple[float, float]:
    """The worst breach of the optimality conditions, and the strongest pull of the penalty."""
    worst, scale = 0.0, l1
    for j in range(m):
        if j < c:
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
    c: int,
    l1: float,
    l2: float,
    accuracy: float,
    step: Floats,
) -> None:
    """Coordinate descent on the quadratic model's Gram matrix."""
    m, n = rows.shape
    width = (m + 15) // 16 * 16  # whole SIMD vectors
    curved = np.zeros((width, n), np.float32)
    hessian_product(loss, state, rows, curved)
    gram = np.dot(rows, curved.T)
    moved = np.zeros(width, np.float32)  # gram @ step
    point, pull, inverse = np.empty(m), np.empty(m), np.empty(m)
    past = np.zeros((2, 2, m))  # the step and its image, after each of the last two sweeps
    for j in range(m):
        point[j] = beta[j]
        inverse[j] = 1.0 / (max(gram[j, j], 0.0) + (l2 if j >= c else 0.0) + _DAMPING)
    for sweep in range(_MAX_SWEEPS):
        for j in range(m):
            old = point[j]
            lasso, ridge = (l1, l2) if j >= c else (0.0, 0.0)
            aim, reach = old - (slope[j] + ridge * old + moved[j]) * inverse[j], lasso * inverse[j]
            point[j] = max(aim - reach, 0.0) + min(aim + reach, 0.0)
            if point[j] != old:
                change = np.float32(point[j] - old)
                for i in range(0, width, 16):
                    add_scaled16(moved, i, gram, j * width + i, change)
        for j in range(m):
            step[j], pull[j] = point[j] - beta[j], slope[j] + moved[j]
        if violation(point, pull, c, m, l1, l2)[0] <= accuracy:
            break

        # Correlated features make sweeps zigzag, so go on along the line from two sweeps ago
        # (parallel tangents), to its lowest point or the first change of sign.
        was = past[sweep % 2]
        fall, bend, most = 0.0, 0.0, np.inf
        for j in range(m):
            along, at = step[j] - was[0, j], point[j]
            lasso, ridge = (l1, l2) if j >= c else (0.0, 0.0)
            fall -= along * (pull[j] + ridge * at + np.copysign(lasso, at if at != 0 else along))
            bend += along * (moved[j] - was[1, j] + ridge * along)
            if lasso > 0 and along * at < 0:
                most = min(most, -at / along)
        length = min(fall / bend, most, 100.0) if fall > 0 and bend > 0 else 0.0
        for j in range(m):
            point[j] += length * (step[j] - was[0, j])
            moved[j] += length * (moved[j] - was[1, j])
            was[0, j], was[1, j] = point[j] - beta[j], moved[j]


@kernel
def conjugate_step(
    rows: Floats,
    loss: Loss,
    state: Floats,
    beta: Floats,
    slope: Floats,
    c: int,
    l2: float,
    accuracy: float,
    step: Floats,
) -> None:
    """Conjugate gradients on the quadratic model: without an L1 term no Gram matrix is needed."""
    m, n = rows.shape
    residual, direction, image = np.empty(m), np.empty(m, np.float32), np.empty(m, np.float32)
    along, curved = np.empty((1, n), np.float32), np.empty((1, n), np.float32)
    size = 0.0
    for j in range(m):
        step[j] = 0.0
        direction[j] = residual[j] = -slope[j] - (l2 * beta[j] if j >= c else 0.0)
        size += residual[j] ** 2
    for _ in range(_MAX_SWEEPS):
        np.dot(direction, rows, along[0])
        hessian_product(loss, state, along, curved)
        np.dot(rows, curved[0], image)
        bend = 0.0
        for j in range(m):
            image[j] += ((l2 if j >= c else 0.0) + _DAMPING) * direction[j]
            bend += image[j] * direction[j]
        if not bend > 0.0:
            break
        length, previous, size, worst = size / bend, size, 0.0, 0.0
        for j in range(m):
            step[j] += length * direction[j]
            residual[j] -= length * image[j]
            size += residual[j] ** 2
            worst = max(worst, abs(residual[j]))
        if worst <= accuracy:
            break
        for j in range(m):
            direction[j] = residual[j] + size / previous * direction[j]
