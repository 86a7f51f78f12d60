"""A message's fields are spelled as the running command takes them."""

import contextlib

import pytest
import typer

from covary.cli import main, remedies
from covary.cli.application import app
from covary.messages import Call, Cell, Message, Option


@pytest.fixture
def spelled():
    with contextlib.suppress(SystemExit):
        main(["--version"])  # Registers the commands.
    context = typer.Context(typer.main.get_command(app))
    token = remedies.running.set(context)

    def spell(command, field):
        context.invoked_subcommand = command
        return remedies.for_command(Message("{field}", code="test", field=field))

    yield spell
    remedies.running.reset(token)


@pytest.mark.parametrize(
    ("command", "field", "expected"),
    [
        ("regress", Option("se", "hc1"), "--se hc1"),
        ("regress", Option("l1_ratio", bare=True), "--l1-ratio"),
        ("regress", Option("log_target", True), "--log-target"),
        ("regress", Option("intercept", False), "--no-intercept"),
        ("regress", Option("missing"), "--missing"),
        ("regress", Option("missing", of="read"), "--missing-value"),
        ("regress", Option("missing", ["?", "n a"]), "--missing-value '?' --missing-value 'n a'"),
        ("profile", Option("missing"), "--missing-value"),
        ("profile", Option("day_first"), "--day-first or --month-first"),
        ("profile", Option("decimal", ",", of="read"), "--decimal ','"),
        ("profile", Option("kinds", [Cell("S"), Cell("X L")], key="size"), "--kinds 'size=S,X L'"),
        ("discretize", Option("bins", [18, 65]), "--bins 18,65"),
        ("discretize", Option("bins", key="age", bare=True), "--bins for 'age'"),
        ("normalize", Option("bounds", {"age": (0, 100)}), "--bounds age=0,100"),
        ("normalize", Option("recipe", True), "--recipe"),
        ("analyze", Option("missing", "indicator", of="regress"), "covary regress --missing indicator"),
        ("profile", Call("cv.scan(path)", "--stream"), "--stream"),
        ("profile", Cell("se='hc1'"), "\"se='hc1'\""),
    ],
)
def test_a_field_is_spelled_as_it_would_be_typed(spelled, command, field, expected):
    assert spelled(command, field) == expected


@pytest.mark.parametrize(
    "option",
    [Option("keep", True), Option("se", None), Option("log_target", False), Option("k", 3, of="fit")],
)
def test_what_the_command_cannot_express_keeps_pythons_spelling(spelled, option):
    assert spelled("regress", option) == str(option)
