import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage, to_tree

from covary._display.charts import clustered_order


@pytest.mark.parametrize("columns", [2, 3, 40])
def test_each_cluster_of_average_linkage_lies_side_by_side(columns):
    matrix = np.corrcoef(np.random.default_rng(columns).normal(size=(columns, 8)))
    positions = np.argsort(clustered_order(matrix))
    _, clusters = to_tree(linkage(1 - np.abs(matrix[np.triu_indices(columns, 1)]), "average"), rd=True)
    assert all(np.ptp(positions[cluster.pre_order()]) == cluster.count - 1 for cluster in clusters)


@pytest.mark.parametrize("value", [0, 0.1, 1, np.nan, np.inf])
@pytest.mark.parametrize("columns", [0, 1, 30])
def test_equal_and_undefined_links_keep_every_column(value, columns):
    assert sorted(clustered_order(np.full((columns, columns), float(value)))) == list(range(columns))
