import json
import subprocess
import sys

import polars as pl
import pytest

import covary as cv
from covary.cli import main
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
    assert "days_to_discharge alone explains" in out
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
        (["profile", EXAMPLE, "--kinds", "age"], "COLUMN=VALUE"),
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
