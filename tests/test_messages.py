"""Messages keep a code and fields, so that nothing has to parse a sentence."""

import ast
import copy
import pickle
import string
from pathlib import Path

import pytest

import covary as cv
from covary.messages import Call, Cell, Message, Option, concatenated, worded

SOURCES = sorted(Path(cv.__file__).parent.rglob("*.py"))


def marked(field):
    return f"<{type(field).__name__}>"


def test_fields_are_worded_for_python():
    message = Message(
        "{rows:counted row} and {kinds:counted category/categories} of {names:listed 2}: {option}, {call}.",
        code="trial",
        rows=2930,
        kinds=1,
        names=["a", "b", "c"],
        option=Option("bins", 3, key="age"),
        call=Call("scan()", "--stream"),
    )
    assert message == "2,930 rows and 1 category of 'a', 'b' and 1 more: bins['age']=3, scan()."


def test_fields_are_worded_again_however_they_are_nested():
    inner = Message("{cell!r} in {cells:listed}", code="inner", cell=Cell("x"), cells=[Cell(1), "plain"])
    outer = concatenated(["See", "", inner, Message("{option}", code="last", option=Option("se"))])
    assert (outer, outer.code) == ("See 'x' in 1 and 'plain' se=", "inner")
    assert worded(outer, marked) == "See <Cell> in <Cell> and 'plain' <Option>"


def test_a_users_braces_stay_text():
    with pytest.raises(cv.CovaryError) as raised:
        cv.profile({"a": [1]}, columns="{a.__class__}")
    assert "'{a.__class__}'" in worded(raised.value.message, marked)
    assert str(cv.CovaryError("{not a field}")) == "{not a field}"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda error: pickle.loads(pickle.dumps(error))])
def test_an_error_keeps_its_fields_in_another_process(clone):
    with pytest.raises(cv.CovaryError) as raised:
        cv.correlate({"a": [1, 2]}, method="person")
    error = clone(raised.value)
    assert (str(error), error.code) == (str(raised.value), "unknown_choice")
    assert error.fields["option"] == Option("method", "person")


def faults(call):
    """Many errors are raised by no test, so their templates are checked where they are written."""
    template = call.args[0]
    keywords = {keyword.arg for keyword in call.keywords}
    if isinstance(template, ast.JoinedStr | ast.BinOp):
        yield "its template is not a literal"
    elif isinstance(template, ast.Constant) and "code" not in keywords:
        yield "it has no code"
    elif isinstance(template, ast.Constant) and None not in keywords:
        fields = {field for _, field, _, _ in string.Formatter().parse(template.value) if field}
        yield from (f"it lacks {field}" for field in fields if field.split(".")[0] not in keywords)


def test_every_message_has_a_literal_template_a_code_and_its_fields():
    calls = [
        (path.name, node)
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("CovaryError", "Message", "warn")
    ]
    assert len(calls) > 300
    assert [f"{name}:{call.lineno}: {fault}" for name, call in calls for fault in faults(call)] == []
