import inspect
import json
import re
import subprocess
import sys

import polars as pl
import pytest
import typer

import covary as cv
from covary.cli import main
from covary.cli.application import app
from tests.reference import PROJECT

EXAMPLE = str(PROJECT / "examples/waiting_list.csv")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        return stop.value.code, *capsys.readouterr()

    return command


def test_analyze_prints_findings_and_writes_the_report_here(run, tmp_path):
    code, out, err = run("analyze", EXAMPLE, "--target", "wait_weeks")
    assert code == 0
    assert "days_to_discharge alone gives" in out
    assert "Wrote waiting_list.report.html" in err
    assert "days_to_discharge" in (tmp_path / "waiting_list.report.html").read_text()


def test_json_is_alone_on_standard_output_and_the_report_is_still_written(run, tmp_path):
    _, out, _ = run("analyze", EXAMPLE, "-t", "wait_weeks", "--exclude", "bmi,sex", "--json", "-o", "r.html")
    assert json.loads(out)["skipped"]["sex"] == "excluded"
    assert (tmp_path / "r.html").exists()


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (["profile", "--by", "sex", "-c", "age"], {"by": "sex", "columns": ["age"]}),
        (["outliers", "--method", "mad"], {"method": "mad"}),
        (["correlate", "--method", "kendall", "--against", "age"], {"method": "kendall", "against": "age"}),
        (
            ["correlate", "--kinds", "priority=Routine,Soon,Urgent"],
            {"kinds": {"priority": ["Routine", "Soon", "Urgent"]}},
        ),
        (["associate"], {}),
        (["information", "--bins", "age=3"], {"bins": {"age": 3}}),
        (["rank", "--target", "wait_weeks", "--by", "nmi"], {"target": "wait_weeks", "by": "nmi"}),
        (["inspect"], {}),
    ],
)
def test_options_mirror_the_keywords(run, arguments, options):
    name, *flags = arguments
    assert (
        json.loads(run(name, EXAMPLE, *flags, "--json")[1]) == getattr(cv, name)(EXAMPLE, **options).to_dict()
    )


def test_a_result_can_be_explained_and_written_as_a_table(run):
    _, out, _ = run("correlate", EXAMPLE, "-c", "age,bmi", "--explain", "-o", "pairs.csv")
    assert "Sxy" in out
    assert pl.read_csv("pairs.csv").select("a", "b").rows() == [("age", "bmi")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", EXAMPLE, "--target", "wait"], "Did you mean 'wait_weeks'?"),
        (["analyze", "absent.csv"], "absent.csv"),
        (["analyze", EXAMPLE, "-o", "no/folder.html"], "folder does not exist"),
        (["analyze", EXAMPLE, "-o", EXAMPLE], "it is the input"),
        (["profile", EXAMPLE, "--kinds", "age"], "COL=VALUE"),
        (["rank", EXAMPLE], "--target"),
    ],
)
def test_bad_input_exits_with_two_and_leaves_nothing(run, tmp_path, arguments, message):
    code, out, err = run(*arguments)
    assert (code, out) == (2, "")
    assert message in err
    assert not list(tmp_path.iterdir())


def test_python_dash_m_reads_standard_input():
    command = [sys.executable, "-m", "covary", "correlate", "-", "--json"]
    done = subprocess.run(
        command, input="x;y\n1;1\n2;3\n3;2\n4;4\n", capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout)["matrix"][0][1] == pytest.approx(0.8)


def test_importing_and_asking_for_help_load_nothing_heavy():
    script = (
        "import sys, contextlib, covary.cli\n"
        "with contextlib.suppress(SystemExit): covary.cli.main(['--help'])\n"
        "sys.exit(' '.join({'numpy', 'numba', 'polars', 'scipy', 'altair'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "analyze" in done.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("profile dates.csv", "'01/02/2024' may put the day or the month first"),
        ("profile dates.csv", "Set --day-first or --month-first."),
        ("profile marks.csv", "Set --decimal '.' or --decimal ','."),
        ("profile swiss.csv --encoding utf-8", "as in --encoding cp1252."),
        ("profile t.csv --last-line 0", "Error: --last-line must be"),
        ("profile t.csv --kinds x=number", "--kinds x=number is not known"),
        ("correlate t.csv -c x,ward", "as in --kinds 'ward=East wing,North,West',"),
        ("nearest t.csv -k 5000", "--k 5000 is too many"),
        ("normalize t.csv --keep-stats", "--keep-stats adds each row's statistics, so it needs --axis rows."),
        ("profile t.csv -c by='a'", """Column "by='a'" is not in the table"""),
        ("regress t.csv -t x -o m.csv --save m.csv", "Two outputs would both be 'm.csv'"),
        ("pca t.csv --scores t.csv", "it is the input"),
        ("nearest t.csv --queries marks.csv -o marks.csv", "it is the input"),
    ],
)
def test_a_refusal_speaks_of_options_and_not_of_keywords(run, tmp_path, line, message):
    (tmp_path / "dates.csv").write_text("day,x\n01/02/2024,1\n02/02/2024,2\n")
    (tmp_path / "marks.csv").write_text("a;b\n1.250;2\n2.500;3\n")
    (tmp_path / "swiss.csv").write_text("town,x\nZürich,1\n", encoding="cp1252")
    (tmp_path / "t.csv").write_text("x,y,ward\n1,2,North\n2,1,West\n4,3,East wing\n")
    code, _, err = run(*line.split())
    assert code == 2
    assert message in err


def test_advice_for_another_command_names_that_command(run):
    printed = " ".join(run("analyze", EXAMPLE, "-t", "wait_weeks")[1].split())
    assert re.search(r"covary regress \S+ --target wait_weeks \S+ \S+ --log-target", printed)


def test_a_level_is_not_taken_for_an_option(run, tmp_path):
    pl.DataFrame({"family": [1, 1, 1, 2, 2, 3, 3], "y": [1.5, 2, 4, 3, 6, 5, 9]}).write_csv("t.csv")
    printed = run("regress", "t.csv", "-t", "y", "--kinds", "family=nominal")[1]
    assert printed.split() == str(cv.regress("t.csv", "y", kinds={"family": "nominal"})).split()


def test_every_keyword_is_an_option_with_the_same_default(run):
    run("--help")
    for name, command in typer.main.get_command(app).commands.items():
        defaults = {option.name: option.default for option in command.params}
        keywords = inspect.signature(getattr(cv, name)).parameters if hasattr(cv, name) else {}
        for keyword in keywords.values():
            # These two mean something else on the command line.
            is_renamed = keyword.name == "recipe" or (name, keyword.name) == ("inspect", "missing")
            if keyword.default is not keyword.empty and keyword.name != "data" and not is_renamed:
                assert defaults[keyword.name] == keyword.default, (name, keyword.name)
