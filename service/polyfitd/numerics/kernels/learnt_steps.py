"""The small algebra of the BFGS method, whose step is -S S' gradient for a `scaling` S (F, F) that it learns."""

import math

import numpy as np

from polyfitd.numerics.kernels.compiler import Matrix, OutMatrix, OutVector, Vector, kernel
from polyfitd.numerics.kernels.vectors import dot, orthogonalise


@kernel
def aim(
    scaling: Matrix, gradient: Vector, steepness: float, rates: Vector, downhill: OutVector, direction: OutVector
) -> float:
    """Set the step `direction` = S `downhill`, the best that moves no entry whose rate is 0. Return its slope."""
    size, held = len(gradient), 0
    basis, triangle = np.empty((size, size)), np.empty((size, size))
    for j in range(size):
        total = 0.0
        for i in range(size):
            total += gradient[i] * scaling[i, j]
        downhill[j] = -steepness * total
    for i in range(size):
        if rates[i] == 0:
            orthogonalise(scaling[i], held, basis, triangle)
            if triangle[held, held] > 0:
                share = dot(basis[held], downhill)
                for j in range(size):
                    downhill[j] -= share * basis[held, j]
                held += 1
    for i in range(size):
        direction[i] = dot(scaling[i], downhill) if rates[i] else 0.0
    return steepness * dot(direction, gradient)


@kernel
def learn(
    scaling: OutMatrix,
    downhill: Vector,
    length: float,
    old_gradient: Vector,
    old_steepness: float,
    gradient: Vector,
    steepness: float,
) -> bool:
    """Make S map the change in the gradient to the step that caused it. False if the loss did not curve upwards."""
    size = len(gradient)
    step, change = np.empty(size), np.empty(size)
    for j in range(size):
        total = 0.0
        for i in range(size):
            total += (steepness * gradient[i] - old_steepness * old_gradient[i]) * scaling[i, j]
        step[j], change[j] = length * downhill[j], total
    curvature = dot(step, change)
    if not curvature > 0:
        return False
    # If the loss was flatter than expected along this step, it probably is in the untried directions too.
    growth = max(1.0, math.sqrt(curvature / dot(change, change)))
    stretch = 1 / (math.sqrt(dot(step, step)) * math.sqrt(curvature))
    for i in range(size):
        moved = dot(scaling[i], step)
        for j in range(size):
            scaling[i, j] = growth * scaling[i, j] + moved * (step[j] * stretch - growth * change[j] / curvature)
    return True
