"""Minimise |R z - q| subject to rows z >= bounds, by the dual method of Goldfarb and Idnani (1983).

z is always the optimum for the constraints taken so far, so stopping early can leave one unmet, but never
gives a poor fit that meets them all.
"""

import numpy as np
from scipy.linalg import solve_triangular

from polyfitd.numerics.arrays import Array
from polyfitd.numerics.factor import norm
from polyfitd.numerics.linear.system import System

_DEPENDENT = 1e-14


class ActiveSet:
    def __init__(self, system: System) -> None:
        self.z, self._inverse = system.solve(), system.inverse
        # Unit normals in the coordinates R z, in which the objective is a plain distance.
        self._normals, self._multipliers = np.empty((0, len(self.z))), np.empty(0)
        self._equations: list[tuple[Array, float]] = []

    def settle(self) -> None:
        """Undo rounding's drift off the active constraints, which is large if the free fit was wild."""
        if self._equations:
            basis, triangle = np.linalg.qr(self._normals.T)
            misses = [bound - row @ self.z for row, bound in self._equations]
            self.z = self.z + self._inverse @ (basis @ solve_triangular(triangle, misses, "T", check_finite=False))

    def impose(self, row: Array, bound: float) -> bool:
        """Move to meet row . z >= bound, letting go of constraints on the way. False if nothing can meet it."""
        normal = row @ self._inverse
        length, multiplier = norm(normal), 0.0
        if not length:
            return False
        normal /= length
        while True:
            basis, triangle = np.linalg.qr(self._normals.T, mode="complete")
            along, across = np.split(normal @ basis, [len(self._normals)])
            rates = solve_triangular(triangle[: len(along)], along, check_finite=False)
            to_release = np.append(np.where(rates > 0, self._multipliers / rates, np.inf), np.inf)
            is_free = norm(across) > _DEPENDENT
            to_meet = max(0.0, bound - float(row @ self.z)) / length / (across @ across) if is_free else np.inf
            step = min(to_meet, to_release.min())
            if not step < np.inf:
                return False
            if is_free:
                self.z = self.z + step * (self._inverse @ (basis[:, len(along) :] @ across))
            self._multipliers = np.maximum(self._multipliers - step * rates, 0.0)
            multiplier += step
            if step == to_meet:
                self._normals = np.vstack((self._normals, normal))
                self._multipliers = np.append(self._multipliers, multiplier)
                self._equations.append((row / length, bound / length))
                return True
            del self._equations[to_release.argmin()]
            self._normals = np.delete(self._normals, to_release.argmin(), axis=0)
            self._multipliers = np.delete(self._multipliers, to_release.argmin())
