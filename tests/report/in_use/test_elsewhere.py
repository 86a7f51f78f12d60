"""The page in Firefox, and a report and some working in a real Jupyter."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
import websocket

from tests import reference
from tests.report.in_use.acts import choose
from tests.report.tables import EXAMPLE

PATIENCE = 120
"""In seconds. A new kernel may have to compile."""

ACTS = """(() => {
  const byId = (id) => document.getElementById(id);
  const choice = () => byId("down").value + byId("across").value;
  const before = choice();
  byId("viewport").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft" }));
  byId("viewport").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowUp" }));
  const moved = choice() !== before;
  document.querySelector("#strongest button").click();
  byId("search").value = "leak";
  byId("search").dispatchEvent(new Event("input"));
  let copied;
  addEventListener("copy", (event) => (copied = event.clipboardData.getData("text/plain")));
  document.querySelector("#model .copy").click();
  const names = [...document.querySelectorAll(".columns tbody th bdi")].filter((name) => name.offsetParent);
  const { width } = byId("heatmap");
  return JSON.stringify({
    moved,
    copied,
    found: names.map((name) => name.textContent),
    circles: document.querySelectorAll("#bubbles circle").length,
    isPainted: byId("heatmap").getContext("2d").getImageData(0, width - 20, width, 1).data.some(Boolean),
  });
})()"""


@pytest.fixture
def firefox(tmp_path):
    """Sends a command of WebDriver BiDi. Playwright drives only its own build of Firefox."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    reference.need(program, "Firefox is not installed")
    command = [program, "--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening on" in line)
            socket = websocket.create_connection(f"{address}/session", PATIENCE, suppress_origin=True)

            def send(method, **params):
                socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                return json.loads(socket.recv())["result"]

            send("session.new", capabilities={})
            yield send
            socket.close()
        finally:
            process.terminate()


def test_firefox_draws_chooses_searches_and_copies(firefox, example, tmp_path):
    example.save(tmp_path / "report.html")
    tab = firefox("browsingContext.create", type="tab")
    firefox("browsingContext.navigate", **tab, url=(tmp_path / "report.html").as_uri(), wait="complete")
    outcome = firefox("script.evaluate", expression=ACTS, target=tab, awaitPromise=False, userActivation=True)
    seen = json.loads(outcome["result"]["value"])
    assert seen["moved"]
    assert seen["isPainted"]
    assert seen["circles"] > 4
    assert seen["found"] == ["days_to_discharge"]
    assert "priority=Urgent\t" in seen["copied"]


@pytest.fixture
def jupyter(tmp_path):
    """The address and token of a server of our own, with its settings in a folder of its own."""
    homes = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "notebook", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | homes, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            (record,) = tmp_path.glob("RUNTIME/jpserver-*.json")
            yield json.loads(record.read_text())
        finally:
            server.terminate()


def test_jupyter_shows_the_report_and_typesets_the_working(browser, jupyter, tmp_path):
    lines = [
        "import covary as cv",
        f"table = cv.read({str(EXAMPLE)!r})['age', 'priority', 'wait_weeks']",
        "display(cv.correlate(table).explain(), cv.analyze(table, 'wait_weeks'))",
    ]
    cell = {
        "cell_type": "code",
        "metadata": {},
        "source": "\n".join(lines),
        "outputs": [],
        "execution_count": None,
    }
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = {"cells": [cell], "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}
    (tmp_path / "trial.ipynb").write_text(json.dumps(notebook))

    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(f"{jupyter['url']}notebooks/trial.ipynb?token={jupyter['token']}")
        page.get_by_text("Python 3 (ipykernel)").wait_for()
        for _ in range(PATIENCE):  # A cell that is run before the kernel is ready stays as it was.
            if page.locator(".jp-InputPrompt").first.inner_text() != "[ ]:":
                break
            page.locator(".jp-Cell .cm-content").first.press("Control+Enter")
            page.wait_for_timeout(1000)

        report = page.frame_locator("iframe[title='covary report']")
        report.get_by_role("link", name="Associations").click()
        choose(report, "age", "priority")
        assert report.locator("#bubbles circle").count() > 4
        assert page.url.endswith("trial.ipynb")

        top, bottom = (part.bounding_box() for part in page.locator("mfrac").first.locator("> *").all())
        assert top["y"] + top["height"] <= bottom["y"]
        assert "\\frac" not in page.locator(".jp-OutputArea").first.inner_text()
