import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from covary.report.labels import told_apart

parts = st.lists(st.sampled_from(["how_satisfied_are_you_", "満足度", "a", "b", "_with_the_"]), max_size=7)


@given(st.sets(parts.map("".join), max_size=9), st.integers(12, 40))
def test_different_labels_stay_different_and_short(labels, width):
    short = told_apart(sorted(labels), width)
    assert len(set(short)) == len(labels)
    assert all(cell_len(text) <= width + len(" (9)") for text in short)


@pytest.mark.parametrize("word", ["price", "staff"])
def test_the_word_that_differs_is_kept(word):
    labels = [f"how_satisfied_are_you_with_the_{each}_at_your_last_visit" for each in ("price", "staff")]
    assert sum(word in text for text in told_apart(labels, 26)) == 1
