"""A Spark session that stays on this machine, for the tests and the benchmarks."""

import os
import sys
import tempfile

from pyspark.sql import SparkSession


def start(master="local[2]", settings=()):
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ["SPARK_LOCAL_IP"] = os.environ["SPARK_LOCAL_HOSTNAME"] = "127.0.0.1"
    builder = SparkSession.builder.master(master)
    for name, value in {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.warehouse.dir": tempfile.gettempdir(),
        "spark.log.level": "ERROR",
        **dict(settings),
    }.items():
        builder = builder.config(name, value)
    return builder.getOrCreate()
