"""Copy table, imported into LibreOffice Calc with a decimal point and with a decimal comma."""

import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import covary as cv
from tests import reference
from tests.report.in_use.acts import copied

IMPORTS = {
    "text/plain": "Text - txt - csv (StarCalc):9,34,76,1,,{language}",
    "text/html": "calc_HTML_WebQuery:{language} 0",
}
LANGUAGES = {"point": 1033, "comma": 1031}
"""Windows' codes for English and German."""


@pytest.fixture(scope="module")
def analysis():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    shop = np.arange(4000) % 80
    y = -2.281 * x + shop % 9 + rng.normal(size=4000) / 100
    return cv.analyze({"x": x, "=shop": [f"é{code}" for code in shop], "y": y}, "y", keep="=shop")


def imported(path, import_filter, profile):
    """Each row's first cell, and the values of the cells that Calc took for numbers."""
    command = [
        "soffice",
        f"-env:UserInstallation={profile.as_uri()}",
        "--headless",
        f"--infilter={import_filter}",
    ]
    subprocess.run([*command, "--convert-to", "fods", path], cwd=path.parent, check=True, capture_output=True)
    rows = {}
    for row in ElementTree.parse(path.with_suffix(".fods")).findall(".//{*}table-row"):
        values = [value for cell in row for key, value in cell.attrib.items() if key.endswith("}value")]
        rows["".join(row[0].itertext()).strip().removeprefix("'")] = list(map(float, values))
    return rows


@pytest.mark.xdist_group("calc")
@pytest.mark.parametrize("mark", LANGUAGES)
@pytest.mark.parametrize("form", IMPORTS)
def test_every_term_arrives_as_numbers(show, analysis, tmp_path, tmp_path_factory, form, mark):
    reference.need(shutil.which("soffice"), "LibreOffice is not installed")
    path = tmp_path / ("copied.html" if form == "text/html" else "copied.csv")
    path.write_text(copied(show(analysis), "Copy table", form=form), encoding="utf-8")
    rows = imported(
        path, IMPORTS[form].format(language=LANGUAGES[mark]), tmp_path_factory.getbasetemp() / "calc"
    )

    assert len(analysis.model.terms) == 81
    for name in analysis.model.terms:
        term = analysis.model[name]
        expected = [term.estimate, term.se, term.ci_low, term.ci_high, term.p]
        assert rows[name] == pytest.approx(expected, rel=1e-6, abs=1e-300)
