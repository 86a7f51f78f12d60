"""Run by test_spark.py in a process of its own, because one process holds one kind of Spark session."""

import os
import socket
import sys

import polars as pl
from numpy.testing import assert_allclose
from pyspark.sql import SparkSession

import covary as cv
from benchmarks.local_spark import start
from tests.engines.tables import QUICK_JVM


def connected():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    server = start("local[2]", QUICK_JVM | settings)
    os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"
    return server, SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()


def check(session):
    frame = session.range(0, 3000, 1, 3).selectExpr(
        "id",
        "sin(id) as `x.1`",
        "sin(id) + cos(3 * id) as y",
        "if(id > 2990, 'late', string(id % 2)) as site",
    )
    table = pl.from_arrow(frame.toArrow())
    assert_allclose(cv.regress(frame, "y").estimate, cv.regress(table, "y").estimate, rtol=1e-9)
    assert_allclose(cv.normalize(frame).toArrow()["y"], cv.normalize(table)["y"], rtol=1e-9)


if __name__ == "__main__":
    if sys.argv[1] == "connect":
        server, session = connected()
        assert ".connect." in type(session).__module__
    else:
        server = session = start("local-cluster[2,1,1024]", QUICK_JVM)
    try:
        check(session)
    finally:
        session.stop()
        server.stop()
