import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from covary.distance.kernels.lane_access import load, load_vector, store, store_vector
from covary.distance.kernels.lanes import LANES


@numba.njit(boundscheck=True)
def copy_row(source, row, target, target_row):
    store(target, target_row, load(source, row))


@numba.njit(boundscheck=True)
def copy_vector(source, target):
    store_vector(target, load_vector(source))


def test_a_flat_panel_is_one_record_in_every_lane():
    panel = np.zeros((2, LANES))
    copy_row(np.array([3.0, 4.0]), 1, panel, 0)
    assert panel.tolist() == [[4] * LANES, [0] * LANES]

    flat = np.zeros(3)
    copy_row(panel, 0, flat, 1)
    assert flat.tolist() == [0, 4, 0]


@pytest.mark.parametrize(("shape", "row"), [((2, LANES), 2), ((2, LANES - 1), 0), ((2,), 2)])
def test_bounds_are_checked_where_numba_checks_its_own(shape, row):
    panel = np.zeros((1, LANES))
    with pytest.raises(IndexError):
        copy_row(np.zeros(shape), row, panel, 0)
    with pytest.raises(IndexError):
        copy_row(panel, 0, np.zeros(shape), row)


def test_a_vector_must_have_every_lane():
    for lengths in ((LANES - 1, LANES), (LANES, LANES - 1)):
        with pytest.raises(IndexError):
            copy_vector(*map(np.zeros, lengths))


def test_an_array_with_strides_does_not_compile():
    with pytest.raises(TypingError, match="C-contiguous"):
        copy_row(np.zeros((4, LANES))[::2], 0, np.zeros((1, LANES)), 0)
