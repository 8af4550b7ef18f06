"""Tipping's variational EM for binary data, vectorised on gemm, on any array library.

With V = [W b] and z' = (z, 1), the symmetric matrices v v^T (per column) and E[z' z'^T]
(per row) are packed into their upper triangles, which turns every sum over cells into a
matrix product. The n x d buffers are allocated once and updated in place.
"""

import numpy as np
from arrays import Array, Arrays


class LogisticEM:
    def __init__(
        self, arrays: Arrays, host: Array, W: Array, b: Array, ridge: float
    ) -> None:
        self.xp = xp = arrays.xp
        self.k = k = W.shape[1]
        self.ridge = ridge
        self.V = arrays.upload(np.column_stack((W, b)))
        self.targets = arrays.upload(host) - 0.5

        # Every xi starts at 1. The cell weight a = tanh(xi/2) / (2 xi) is kept as 4a.
        self.half_xi = xp.full_like(self.targets, 0.5)
        self.weights = xp.full_like(self.targets, float(np.tanh(0.5) / 0.5))

        first, second = np.triu_indices(k + 1)
        position = np.empty((k + 1, k + 1), dtype=np.int64)
        position[first, second] = position[second, first] = np.arange(len(first))
        self.first, self.second = arrays.upload(first), arrays.upload(second)
        self.position = arrays.upload(position)
        self.flat_upper = arrays.upload(first * (k + 1) + second)
        self.multiplicity = arrays.upload(np.where(first == second, 1.0, 2.0))
        self.identity = arrays.upload(np.eye(k + 1))
        self.moments = arrays.upload(np.ones((len(host), k + 1, k + 1)))
        self.take = np.take if xp is np else lambda x, at, axis: x[:, at]

    def packed_weights(self) -> Array:
        return self.V[:, self.first] * self.V[:, self.second]

    def posterior_terms(self, packed: Array) -> tuple[Array, Array]:
        """Each row's posterior precision P, and r, for which P mu = r."""
        k = self.k
        sums = self.weights @ (0.25 * packed)
        precision = self.take(sums, self.position[:k, :k], 1)
        precision += self.identity[:k, :k]
        r = self.targets @ self.V[:, :k]
        r -= self.take(sums, self.position[:k, k], 1)
        return precision, r

    def expect(self) -> Array:
        """Updates the posteriors and then xi. Returns the packed E[z' z'^T]."""
        xp, k, moments = self.xp, self.k, self.moments
        packed = self.packed_weights()
        precision, r = self.posterior_terms(packed)
        covariance = xp.linalg.inv(precision)
        means = xp.einsum("nij,nj->ni", covariance, r)
        xp.multiply(means[:, :, None], means[:, None, :], out=precision)
        xp.add(covariance, precision, out=moments[:, :k, :k])
        moments[:, :k, k] = means
        packed_moments = self.take(
            moments.reshape(len(moments), -1), self.flat_upper, 1
        )

        half_xi, weights = self.half_xi, self.weights
        xp.matmul(packed_moments, (packed * (0.25 * self.multiplicity)).T, out=half_xi)
        xp.clip(half_xi, 1e-300, None, out=half_xi)
        xp.sqrt(half_xi, out=half_xi)
        xp.tanh(half_xi, out=weights)
        weights /= half_xi
        return packed_moments

    def iterate(self) -> None:
        packed_moments = self.expect()
        means = self.take(packed_moments, self.position[self.k], 1)
        # The thin factor goes on the left, where gemm reads the large one fastest.
        sums = 0.25 * (packed_moments.T @ self.weights).T
        hessian = self.take(sums, self.position, 1) + self.ridge * self.identity
        gradient = (means.T @ self.targets).T
        self.V = self.xp.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]

    def bound(self) -> float:
        """The penalised variational bound at the current weights and xi."""
        xp, h, b = self.xp, self.half_xi, self.V[:, self.k]
        precision, r = self.posterior_terms(self.packed_weights())
        means = xp.linalg.solve(precision, r[:, :, None])[:, :, 0]
        cells = (
            0.5 * (self.weights * h * h).sum()
            - (xp.log1p(xp.exp(-2 * h)) + h).sum()
            - 0.125 * (self.weights @ (b * b)).sum()
            + (self.targets @ b).sum()
        )
        rows = 0.5 * ((r * means).sum() - xp.linalg.slogdet(precision)[1].sum())
        return float(cells + rows - 0.5 * self.ridge * (self.V * self.V).sum())
