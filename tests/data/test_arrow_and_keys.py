import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import covary as cv


@pytest.mark.parametrize(
    "convert", [lambda table: table, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_an_ordered_arrow_dictionary_is_ordinal(convert):
    size = pd.Categorical(["low", "high", None, "medium"], ["low", "medium", "high"], ordered=True)
    half = pa.table(pd.DataFrame({"size": size, "y": [1, 3, 9, 2]}))
    pair = cv.correlate(convert(pa.concat_tables([half, half])), method="spearman")["size", "y"]
    assert (pair.r, pair.n) == (pytest.approx(1), 6)


def test_keys_too_long_for_a_float_and_a_saved_index_are_identifiers():
    rows = np.arange(100)
    profile = cv.profile({"user_id": 2**60 + rows, "__index_level_0__": 3 * rows, "speed": rows})
    assert [profile[name].kind for name in profile.columns] == ["identifier", "identifier", "discrete"]
