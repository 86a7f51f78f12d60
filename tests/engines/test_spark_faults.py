"""Faults of a Spark installation are told by their true cause. These need no session."""

import pytest

import covary as cv

pyspark = pytest.importorskip("pyspark")

from covary._engine.spark.errors import translating_errors  # noqa: E402

WORKER = 'Traceback:\n  File "/home/covary/venv/pyspark/worker.py", line 9, in main\n'
IN_COVARY = '  File "/env/covary/_engine/spark/tasks.py", line 11, in <module>\n'
IN_UDF = '  File "/home/covary/job.py", line 3, in geocode\n'


def fail_with(report):
    with translating_errors():
        raise RuntimeError(report)


@pytest.mark.parametrize(("frames", "module"), [("", "covary"), ("", "pyarrow"), (IN_COVARY, "numba")])
def test_a_module_that_covary_lacks_on_the_workers_is_named(frames, module):
    with pytest.raises(cv.CovaryError, match=f"covary has not reached .*'{module}'"):
        fail_with(f"{WORKER}{frames}ModuleNotFoundError: No module named '{module}'")


@pytest.mark.parametrize("module", ["geopy", "scipy", "covary_helpers"])
def test_a_module_that_a_udf_lacks_keeps_sparks_report(module):
    with pytest.raises(RuntimeError, match=module):
        fail_with(f"{WORKER}{IN_UDF}ModuleNotFoundError: No module named '{module}'")


def test_spark_3_is_refused_by_its_version(monkeypatch):
    members = {"__module__": "pyspark.sql.dataframe", "isStreaming": False, "mapInArrow": None}
    monkeypatch.setattr(pyspark, "__version__", "3.5.3")
    with pytest.raises(cv.CovaryError, match=r"Spark 4\.0 or later, and this is PySpark 3\.5\.3"):
        cv.profile(type("DataFrame", (), members)())
