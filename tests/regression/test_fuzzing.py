"""Whatever a model file or a formula holds, it works or raises a CovaryError."""

import contextlib
import hashlib
import json
from functools import cache, reduce
from operator import getitem

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import covary as cv
from tests import every_call
from tests.regression.model_tables import MODELS, VARIED

pytestmark = pytest.mark.filterwarnings("ignore")
EXAMPLES = settings(max_examples=300)
ROWS = VARIED[:60]
EVERY_ROLE = every_call.columns(120, groups=4)
KINDS = every_call.MODELS | {"additive": lambda t: cv.additive(t, "y", ["x", "arm"], pairs=[("x", "arm")])}
ODD = [None, True, 0, 1, -1, 3, 10**6, 10**400, 0.5, -1e308, "", "nan", "inf", "age", "site", "text", "log"]
VALUES = st.recursive(
    st.sampled_from(ODD),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["column", "levels", "number", "date", "df"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "model.json"


@cache
def saved_text(which, path):
    cv.regress(VARIED, **MODELS[which]).save(path)
    return path.read_text()


def addresses(value, prefix=()):
    """The keys that lead to each part, with only the first items of a long list."""
    keys = value if isinstance(value, dict) else range(len(value[:4])) if isinstance(value, list) else ()
    for key in keys:
        yield (*prefix, key)
        yield from addresses(value[key], (*prefix, key))


def signed(document):
    """With a true checksum, so that the damage reaches the parser."""
    body = {key: part for key, part in document.items() if key not in ("format", "version", "sha256")}
    text = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return json.dumps(document | {"sha256": hashlib.sha256(text.encode()).hexdigest()})


def use(model):
    assert "regression of" in str(model)
    json.dumps(model.to_dict(), allow_nan=False)
    assert len(model.to_frame()) == len(model.terms)
    assert model.predict(ROWS).shape == (len(ROWS),)
    assert model.predict(ROWS, interval="confidence").shape == (len(ROWS), 3)


def damaged(text, data):
    """The file with one part changed."""
    document = json.loads(text)
    change = data.draw(st.sampled_from(["replace", "remove", "rename", "borrow"]))
    parts = st.sampled_from(list(addresses(document)))
    *keys, last = data.draw(parts)
    parent = reduce(getitem, keys, document)
    if change == "replace":
        parent[last] = data.draw(VALUES)
    elif change == "borrow":
        parent[last] = json.loads(json.dumps(reduce(getitem, data.draw(parts), document)))
    elif change == "rename" and isinstance(parent, dict):
        parent[data.draw(st.sampled_from(["", "column", "levels", "_library", "_evidence"]))] = parent.pop(
            last
        )
    else:
        del parent[last]
    return signed(document)


@EXAMPLES
@given(st.integers(0, len(MODELS) - 1), st.data())
def test_a_model_file_with_any_part_changed_works_or_is_refused(path, which, data):
    path.write_text(damaged(saved_text(which, path), data))
    with contextlib.suppress(cv.CovaryError):
        use(cv.Model.load(path))


@cache
def saved_kind(name, path):
    model = KINDS[name](EVERY_ROLE)
    model.save(path)
    return type(model), path.read_text()


@EXAMPLES
@given(st.sampled_from(list(KINDS)), st.data())
def test_so_does_the_file_of_any_other_kind_of_model(path, name, data):
    kind, text = saved_kind(name, path)
    path.write_text(damaged(text, data))
    with contextlib.suppress(cv.CovaryError):
        model = kind.load(path)
        assert str(model)
        assert len(model.predict(EVERY_ROLE)) == 120


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (("columns", 1, "levels"), "a knot has no level"),
        (("fits", 0, "terms"), "lacks its curve"),
        (("importance",), "lacks its importance"),
    ],
)
def test_an_additive_file_whose_parts_disagree_is_refused(path, keys, cause):
    document = json.loads(saved_kind("additive", path)[1])
    del reduce(getitem, keys, document)[0]
    path.write_text(signed(document))
    with pytest.raises(cv.CovaryError, match=cause):
        cv.Additive.load(path)


@given(st.integers(0, len(MODELS) - 1), st.floats(0, 0.999))
def test_a_model_file_that_is_cut_short_is_refused(path, which, share):
    text = saved_text(which, path).rstrip()
    path.write_text(text[: int(share * len(text))])
    with pytest.raises(cv.CovaryError, match="damaged"):
        cv.Model.load(path)


ATOMS = st.sampled_from(
    ["age", "dose", "site", "month", "patchy", "team", "`age`", ".", "0", "1", "2", "1e999"]
)
OPTIONS = st.tuples(
    st.sampled_from(
        ["", "df=", "degree=", "knots=", "raw=", "constraints=", "lower_bound=", "ddof=", "center="]
    ),
    st.sampled_from(["4", "0", "True", "None", "[50]", "[]", "(1, 2)", "{1}", "'center'", "1j", "9" * 400]),
).map("".join)
CALLS = st.sampled_from(
    ["I", "C", "Q", "log", "exp", "minimum", "center", "scale", "poly", "bs", "cr", "cc", ""]
)
SIGNS = st.sampled_from(["+", "-", "*", ":", "/", "**", "^", ">", "==", "%in%", "|", "~", ","])
TERMS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("{} {} {}".format, inner, SIGNS, inner)
        | st.builds("{}({})".format, CALLS, inner)
        | st.builds("{}({}, {})".format, CALLS, inner, OPTIONS)
    ),
    max_leaves=5,
)
SLIPS = st.just("") | st.text("()[]{}`'\"~.\\\n\0é 0-", max_size=2)


@EXAMPLES
@given(TERMS, SLIPS, st.integers(0, 40))
def test_any_formula_fits_and_saves_or_is_refused(path, terms, slip, index):
    formula = f"linear ~ {terms}"
    try:
        model = cv.regress(ROWS, formula=formula[:index] + slip + formula[index:])
    except cv.CovaryError:
        return
    model.save(path)
    use(cv.Model.load(path))


@pytest.mark.parametrize(
    "right",
    [
        "(age + dose + team) ** 50",
        "age ** 999999999999",
        " * ".join(f"I(age + {number})" for number in range(40)),
        "I(" + "-" * 400 + "age)",
        "(" * 5000 + "age" + ")" * 4999,
    ],
    ids=["power", "huge power", "crossing", "deep", "unclosed"],
)
def test_a_formula_too_vast_to_expand_is_refused_at_once(right):
    with pytest.raises(cv.CovaryError, match="Cannot"):
        cv.regress(ROWS, "linear", formula=right)
