import html

import numpy as np
import pytest
import vl_convert
from scipy.cluster.hierarchy import linkage, to_tree

import covary as cv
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


@pytest.mark.parametrize("name", ["constructor", "toString", "</script><!--<script>"])
def test_a_name_that_means_something_to_a_browser_is_drawn_as_text(name):
    rng = np.random.default_rng(0)
    table = {name: rng.normal(size=60), "y": rng.normal(size=60), "g": [name, "b", "c"] * 20}
    harmless = cv.rank({"a": table[name], "y": table["y"]}, "y").plot().to_html()
    for result in (cv.rank(table, "y"), cv.profile(table)["g"], cv.regress(table, "y"), cv.correlate(table)):
        chart = result.plot()
        assert chart.to_html().count("</script") == harmless.count("</script")
        assert "<!--" not in chart.to_html()
        drawn = html.unescape(vl_convert.vegalite_to_svg(chart.to_dict()))
        assert name in drawn.replace("\N{WORD JOINER}", "")
