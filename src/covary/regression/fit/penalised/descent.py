"""The kernel of coordinate descent for the elastic net (Friedman, Hastie and Tibshirani 2010)."""

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.jit import summing_kernel

_TIE_MARGIN = 1 + 1e-9
"""A copy of an active term lies at the threshold, where rounding must not let it in too."""


@summing_kernel
def descend(
    matrix: Matrix,
    is_wide: bool,
    curvature: Vector,
    l1: Vector,
    l2: Vector,
    tolerance: float,
    sweeps: int,
    unknowns: Vector,
    state: Vector,
) -> bool:
    """Soft-threshold each unknown in turn, in place. Says if a full sweep changed none by over `tolerance`.

    `state` is minus the gradient, or if wide the residuals. Between full sweeps, terms at 0 stay there.
    """
    is_full_sweep = True
    for _ in range(sweeps):
        largest_change = 0.0
        for term in range(len(unknowns)):
            old = unknowns[term]
            if old == 0 and not is_full_sweep:
                continue

            column = matrix[term]
            correlation = 0.0  # With the residuals that leave this term out.
            if is_wide:
                for row in range(len(state)):
                    correlation += column[row] * state[row]
            else:
                correlation = state[term]
            correlation += curvature[term] * old

            new = 0.0
            denominator = curvature[term] + l2[term]
            if abs(correlation) > l1[term] * _TIE_MARGIN and denominator > 0:
                shrunk = correlation - l1[term] if correlation > 0 else correlation + l1[term]
                new = shrunk / denominator

            if new != old:
                unknowns[term] = new
                change = new - old
                largest_change = max(largest_change, abs(change))
                for row in range(len(state)):
                    state[row] -= change * column[row]

        if is_full_sweep and largest_change <= tolerance:
            return True
        is_full_sweep = largest_change <= tolerance
    return False
