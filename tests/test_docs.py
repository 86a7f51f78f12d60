"""The examples in the README, the manual and the docstrings all run."""

import doctest
import re
import runpy
import shlex
import shutil

import pytest

import covary as cv
from covary.cli import main
from tests import reference
from tests.reference import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text())]


def commands(block):
    steps = re.split(r"\n|&&", block.replace("\\\n", " "))
    return [shlex.split(step, comments=True)[1:] for step in steps if step.strip().startswith("covary ")]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    if "flights.parquet" in page.read_text():
        shutil.copy(reference.path("tables/flights.parquet"), tmp_path)
    monkeypatch.chdir(tmp_path)
    scope = {}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(block, page.name, "exec"), scope)
        for arguments in commands(block) if language == "sh" else ():
            with pytest.raises(SystemExit) as stop:
                main(arguments)
            assert stop.value.code == 0, capsys.readouterr().err


def test_the_readme_shows_the_answer_that_its_command_prints(monkeypatch, capsys):
    monkeypatch.chdir(PROJECT)
    readme = PAGES[0].read_text()
    with pytest.raises(SystemExit):
        main(commands(BLOCK.search(readme)[2])[0])
    shown = re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1]
    assert " ".join(shown.split()) in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("name", [name for name in cv.__all__ if name.islower()])
def test_each_public_function_has_an_example_that_runs(name, tmp_path, monkeypatch):
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(cv, name).__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current_and_complete():
    maker = runpy.run_path(str(PROJECT / "docs/make_api.py"))
    assert (PROJECT / "docs/api.md").read_text() == maker["page"](), "Run python docs/make_api.py"
    listed = {name for names in maker["SECTIONS"].values() for name in names}
    assert listed == {name for name in cv.__all__ if name.islower()}
