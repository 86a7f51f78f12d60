"""Kendall's tau-b, by counting each row's concordant and discordant predecessors in a wide tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import inlined, kernel
from covary.association.correlation.rank_table import RankTable, over_pairs
from covary.association.pairwise import PairValues, laid_out, pair_indices

_DIGIT_BITS = 4
_FAN = 1 << _DIGIT_BITS


@dataclass(frozen=True, eq=False)
class PairOrder:
    """For each pair of columns: the pairs of rows that agree and disagree, and the test's z."""

    concordant: Array
    discordant: Array
    untied_first: Array
    untied_second: Array
    z: Array


def kendall(ranks: RankTable, one_against: bool, weights: Vector | None = None) -> PairValues:
    """Of all pairs, or of each other column with the last."""
    width, rows = ranks.codes.shape
    count, dtype = width - one_against, np.int32 if weights is None else np.float64
    most = int(ranks.distinct.max())

    def fill(first: Integers, second: Integers, out: Matrix) -> None:
        order, ends, other = np.empty(rows, np.int32), np.empty(most + 2, np.int32), np.empty(rows, np.int32)
        tree, seen = np.empty(most + most // 8 + 16 * _FAN, dtype), np.empty(most, dtype)
        tree = tree[-tree.ctypes.data % 64 // tree.itemsize :]  # A node then fills one cache line.
        _count_pairs(ranks.codes, ranks.distinct, weights, first, second, order, ends, other, tree, seen, out)

    sums = over_pairs(fill, *pair_indices(count, one_against), 7, rows * 2)
    n, concordant, discordant, first_squares, first_cubes, second_squares, second_cubes = sums
    untied = (n * n - first_squares) / 2, (n * n - second_squares) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        varies = (untied[0] > 0) & (untied[1] > 0)
        tau = np.where(varies, (concordant - discordant) / np.sqrt(untied[0] * untied[1]), np.nan)
        z = (concordant - discordant) / np.sqrt(_null_variance(n, untied, first_cubes, second_cubes))
    own_n = ranks.present if weights is None else [weights[codes >= 0].sum() for codes in ranks.codes]
    parts = (concordant, discordant, *untied, np.where(varies & (n > 2), z, np.nan))
    return PairValues(
        laid_out(np.clip(tau, -1, 1), np.where(ranks.distinct > 1, 1.0, np.nan), count, one_against),
        laid_out(n, own_n, count, one_against),
        working=PairOrder(*(laid_out(part, np.nan, count, one_against) for part in parts)),
    )


def _null_variance(
    n: Vector, untied: tuple[Vector, Vector], first_cubes: Vector, second_cubes: Vector
) -> Vector:
    """The variance of concordant less discordant under independence, allowing for ties."""
    first, second = n**3 - first_cubes - 6 * untied[0], n**3 - second_cubes - 6 * untied[1]
    return first * second / (9 * n * (n - 1) * (n - 2)) + 2 * untied[0] * untied[1] / (n * (n - 1))


@intrinsic
def _add_below(context: Any, tree: Any, node: Any, digit: Any, weight: Any) -> Any:
    """tree[node : node + digit] += weight, as one vector operation on the whole node."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, start, count, amount = arguments
        counter, lane = context.get_value_type(tree.dtype), ir.IntType(32)
        counters, lanes = ir.VectorType(counter, _FAN), ir.VectorType(lane, _FAN)

        def in_every_lane(value: Any, vector: Any) -> Any:
            first = builder.insert_element(vector(None), value, lane(0))
            return builder.shuffle_vector(first, first, lanes(None))

        is_below = builder.icmp_signed(
            "<", lanes(list(range(_FAN))), in_every_lane(builder.trunc(count, lane), lanes)
        )
        step = in_every_lane(context.cast(builder, amount, weight, tree.dtype), counters)
        data = context.make_array(tree)(context, builder, array).data
        place = builder.bitcast(builder.gep(data, [start]), counters.as_pointer())
        add = builder.add if isinstance(counter, ir.IntType) else builder.fadd
        total = add(builder.load(place, align=4), builder.select(is_below, step, counters(None)))
        builder.store(total, place, align=4)

    return types.void(tree, node, digit, weight), build


@inlined
def _sort_rows(codes: Integers, distinct: int, order: Integers, ends: Integers) -> None:
    """Counting sort, gaps first. The rows of a code then lie from ends[code] to ends[code + 1]."""
    for place in range(distinct + 2):
        ends[place] = 0
    for row in range(len(codes)):
        ends[np.uint32(codes[row] + 2)] += 1
    for place in range(1, distinct + 2):
        ends[place] += ends[place - 1]
    for row in range(len(codes)):
        slot = np.uint32(codes[row] + 1)
        order[np.uint32(ends[slot])] = row
        ends[slot] += 1


@kernel
def _count_pairs(
    codes: Integers,
    distinct: Integers,
    weights: Vector | None,
    first: Integers,
    second: Integers,
    order: Integers,
    ends: Integers,
    other: Integers,
    tree: Array,
    seen: Array,
    out: Matrix,
) -> None:
    """A node holds, for each digit, how many earlier rows share its prefix and have a greater digit."""
    level_starts = np.empty(9, np.uint64)
    for pair in range(len(first)):
        a, b = first[pair], second[pair]
        if pair == 0 or a != first[pair - 1]:
            _sort_rows(codes[a], distinct[a], order, ends)
        for place in range(len(order)):
            other[place] = codes[b, np.uint32(order[place])]
        levels, size, nodes = 0, 0, distinct[b]
        while nodes > 1:
            nodes = (nodes + _FAN - 1) // _FAN
            level_starts[levels], levels, size = size, levels + 1, size + nodes * _FAN
        tree[:size], seen[: distinct[b]] = 0, 0
        n = concordant = discordant = squares = cubes = 0.0
        for group in range(distinct[a]):
            start, stop, tied = np.uint32(ends[group]), np.uint32(ends[group + 1]), 0.0
            for place in range(start, stop):
                if other[place] >= 0:
                    code, greater = np.uint64(other[place]), 0
                    for level in range(levels):
                        greater += tree[level_starts[level] + (code >> np.uint64(_DIGIT_BITS * level))]
                    weight = 1 if weights is None else weights[order[place]]
                    discordant += weight * greater
                    concordant += weight * (n - greater - seen[code])
            for place in range(start, stop):
                if other[place] >= 0:
                    code, weight = np.uint64(other[place]), 1 if weights is None else weights[order[place]]
                    seen[code] += weight
                    tied += weight
                    for level in range(levels):
                        digit = code & np.uint64(_FAN - 1)
                        _add_below(tree, level_starts[level] + code - digit, digit, weight)
                        code >>= np.uint64(_DIGIT_BITS)
            n, squares, cubes = n + tied, squares + tied * tied, cubes + tied * tied * tied
        out[pair, 0], out[pair, 1], out[pair, 2], out[pair, 3], out[pair, 4] = (
            n,
            concordant,
            discordant,
            squares,
            cubes,
        )
        squares = cubes = 0.0
        values = 0
        for value in range(distinct[b]):
            tied = float(seen[value])
            squares, cubes, values = squares + tied * tied, cubes + tied * tied * tied, values + (tied > 0)
        out[pair, 5], out[pair, 6] = squares if values > 1 else n * n, cubes
