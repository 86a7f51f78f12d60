"""Kendall's tau-b in O(n log n), by counting each row's concordant and discordant predecessors.

The rows are visited in the first column's order. The second column's ranks go into a radix tree of
counters, like a Fenwick tree but 16 wide, so that updating a node is one vector operation.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import allocating_kernel, inlined
from covary.association.correlation.rank_table import RankTable, fill_pairs
from covary.association.pair_values import Concordance, PairValues, arrange_pairs, pair_indices

_DIGIT_BITS = 4
_FAN = 1 << _DIGIT_BITS
_MOST_TREE_LEVELS = 9
"""More than 32-bit ranks can need."""
_CACHE_LINE = 64


def kendall(ranks: RankTable, one_against: bool, weights: Vector | None = None) -> PairValues:
    """Of all pairs, or of each other column with the last."""
    width, rows = ranks.codes.shape
    count = width - one_against
    first, second = pair_indices(count, one_against)
    sums = fill_pairs(partial(_fill, ranks, weights), first, second, n_outputs=7, steps_per_pair=2 * rows)
    n, concordant, discordant, first_squares, first_cubes, second_squares, second_cubes = sums

    untied_first = (n * n - first_squares) / 2
    untied_second = (n * n - second_squares) / 2
    both_vary = (untied_first > 0) & (untied_second > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        score = concordant - discordant
        tau = np.where(both_vary, score / np.sqrt(untied_first * untied_second), np.nan)
        variance = _null_variance(n, untied_first, untied_second, first_cubes, second_cubes)
        z = np.where(both_vary & (n > 2), score / np.sqrt(variance), np.nan)

    arrange = partial(arrange_pairs, diagonal=np.nan, count=count, one_against=one_against)
    concordance = Concordance(*map(arrange, (concordant, discordant, untied_first, untied_second, z)))
    return replace(ranks.pair_values(np.clip(tau, -1, 1), n, one_against, weights), concordance=concordance)


def _null_variance(
    n: Vector, untied_first: Vector, untied_second: Vector, first_cubes: Vector, second_cubes: Vector
) -> Vector:
    """The variance of concordant less discordant under independence, allowing for ties."""
    first = n**3 - first_cubes - 6 * untied_first
    second = n**3 - second_cubes - 6 * untied_second
    return first * second / (9 * n * (n - 1) * (n - 2)) + 2 * untied_first * untied_second / (n * (n - 1))


def _fill(ranks: RankTable, weights: Vector | None, first: Integers, second: Integers, out: Matrix) -> None:
    rows = ranks.codes.shape[1]
    most_distinct = int(ranks.distinct.max())
    dtype = np.int32 if weights is None else np.float64
    # Room for the leaves, the levels above them, each level's last node, and alignment.
    tree = np.empty(most_distinct + most_distinct // 8 + 16 * _FAN, dtype)
    tree = tree[-tree.ctypes.data % _CACHE_LINE // tree.itemsize :]  # A node then fills one cache line.
    _count_concordance(
        codes=ranks.codes,
        distinct=ranks.distinct,
        weights=weights,
        first=first,
        second=second,
        order=np.empty(rows, np.int32),
        ends=np.empty(most_distinct + 2, np.int32),
        partner=np.empty(rows, np.int32),
        tree=tree,
        ties=np.empty(most_distinct, dtype),
        out=out,
    )


@intrinsic
def _add_below(typing_context: Any, tree: Any, node: Any, digit: Any, weight: Any) -> Any:
    """tree[node : node + digit] += weight, as one vector operation on the whole node."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, start, count, amount = arguments
        counter = context.get_value_type(tree.dtype)
        counters = ir.VectorType(counter, _FAN)
        lane = ir.IntType(32)
        lanes = ir.VectorType(lane, _FAN)

        def broadcast(value: Any, vector: Any) -> Any:
            first = builder.insert_element(vector(None), value, lane(0))
            return builder.shuffle_vector(first, first, lanes(None))

        limit = broadcast(builder.trunc(count, lane), lanes)
        is_below = builder.icmp_signed("<", lanes(list(range(_FAN))), limit)
        step = broadcast(context.cast(builder, amount, weight, tree.dtype), counters)

        data = context.make_array(tree)(context, builder, array).data
        pointer = builder.bitcast(builder.gep(data, [start]), counters.as_pointer())
        add = builder.add if isinstance(counter, ir.IntType) else builder.fadd
        total = add(builder.load(pointer, align=4), builder.select(is_below, step, counters(None)))
        builder.store(total, pointer, align=4)

    return types.void(tree, node, digit, weight), generate


@inlined
def _sort_rows(codes: Integers, distinct: int, order: Integers, ends: Integers) -> None:
    """Counting sort, missing values first. The rows of a code then lie from ends[code] to ends[code + 1]."""
    for index in range(distinct + 2):
        ends[index] = 0
    for row in range(len(codes)):
        ends[np.uint32(codes[row] + 2)] += 1
    for index in range(1, distinct + 2):
        ends[index] += ends[index - 1]
    for row in range(len(codes)):
        slot = np.uint32(codes[row] + 1)
        order[np.uint32(ends[slot])] = row
        ends[slot] += 1


@allocating_kernel
def _count_concordance(
    codes: Integers,
    distinct: Integers,
    weights: Vector | None,
    first: Integers,
    second: Integers,
    order: Integers,
    ends: Integers,
    partner: Integers,
    tree: Array,
    ties: Array,
    out: Matrix,
) -> None:
    """Write each pair's n, concordant and discordant counts, and each column's Σt² and Σt³ over its ties.

    A node of `tree` holds, for each digit, how many earlier rows share its prefix and have a greater digit.
    `ties` counts the earlier rows at each rank. They, `order`, `ends` and `partner` are scratch space.
    """
    level_starts = np.empty(_MOST_TREE_LEVELS, np.uint64)
    for pair in range(len(first)):
        a = first[pair]
        b = second[pair]
        if pair == 0 or a != first[pair - 1]:
            _sort_rows(codes[a], distinct[a], order, ends)
        for index in range(len(order)):
            partner[index] = codes[b, np.uint32(order[index])]

        levels = 0
        size = 0
        nodes = distinct[b]
        while nodes > 1:
            nodes = (nodes + _FAN - 1) // _FAN
            level_starts[levels] = size
            levels += 1
            size += nodes * _FAN
        tree[:size] = 0
        ties[: distinct[b]] = 0

        n = concordant = discordant = squares = cubes = 0.0
        for group in range(distinct[a]):
            start, stop = np.uint32(ends[group]), np.uint32(ends[group + 1])

            # Rows tied in the first column are all compared before any of them enters the tree.
            for index in range(start, stop):
                if partner[index] >= 0:
                    code = np.uint64(partner[index])
                    greater = 0
                    for level in range(levels):
                        greater += tree[level_starts[level] + (code >> np.uint64(_DIGIT_BITS * level))]
                    weight = 1 if weights is None else weights[order[index]]
                    discordant += weight * greater
                    concordant += weight * (n - greater - ties[code])

            tied = 0.0
            for index in range(start, stop):
                if partner[index] >= 0:
                    code = np.uint64(partner[index])
                    weight = 1 if weights is None else weights[order[index]]
                    ties[code] += weight
                    tied += weight
                    for level in range(levels):
                        digit = code & np.uint64(_FAN - 1)
                        _add_below(tree, level_starts[level] + code - digit, digit, weight)
                        code >>= np.uint64(_DIGIT_BITS)
            n += tied
            squares += tied * tied
            cubes += tied * tied * tied

        out[pair, 0] = n
        out[pair, 1] = concordant
        out[pair, 2] = discordant
        out[pair, 3] = squares
        out[pair, 4] = cubes

        squares = cubes = 0.0
        n_values = 0
        for rank in range(distinct[b]):
            tied = float(ties[rank])
            squares += tied * tied
            cubes += tied * tied * tied
            n_values += tied > 0
        out[pair, 5] = squares if n_values > 1 else n * n  # Rounding must not untie a constant.
        out[pair, 6] = cubes
