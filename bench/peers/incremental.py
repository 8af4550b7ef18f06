"""The IncrementalPCA update of Ross et al., one SVD per batch, on any array library."""

import math

from arrays import Array, Arrays


def fit_incremental(
    arrays: Arrays, host: Array, k: int, batch: int
) -> tuple[Array, Array]:
    """Returns the singular values and components, on the host."""
    xp = arrays.xp
    # One upload costs less than one per batch.
    data = arrays.upload(host)
    rows = len(host)
    # A tail shorter than k joins the batch before it.
    ends = [*range(batch, rows - k + 1, batch), rows]

    seen = 0
    mean = values = components = data[0]
    for end in ends:
        block = data[seen:end]
        block_mean = block.mean(0)
        stack = block - block_mean
        if seen:
            added = end - seen
            shift = block_mean - mean
            correction = math.sqrt(seen * added / end) * shift
            stack = xp.vstack((values[:, None] * components, stack, correction))
            mean = mean + shift * (added / end)
        else:
            mean = block_mean
        _, values, components = xp.linalg.svd(stack, full_matrices=False)
        values, components, seen = values[:k], components[:k], end
    return arrays.download(values), arrays.download(components)
