"""python -m benchmarks.large FOLDER times `covary analyze` on 10 and 100 million rows of Parquet.

It writes the two synthetic files into FOLDER (about 12 GB), unless they are there, and leaves them.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

GROUP_ROWS = 1_000_000
MOST_GIGABYTES = 2
MOST_GROWTH = 12


def row_group(first, rows):
    """Twenty columns: a key, measures with missing values and tails, counts, categories and a target."""
    import numpy as np
    import pyarrow as pa

    random = np.random.default_rng(first)
    x = random.normal(size=(12, rows))
    x[1] += 2 * x[0]
    x[2] = np.exp(x[2])
    region, plan = random.integers(0, 12, rows), random.integers(0, 3, rows)
    return pa.table(
        {
            "row_id": np.arange(first, first + rows),
            **{
                f"x{k}": pa.array(x[k], mask=random.random(rows) < 0.02 if k == 3 else None)
                for k in range(12)
            },
            "age": random.integers(18, 95, rows),
            "visits": random.poisson(3, rows),
            "cents": random.integers(0, 500_000, rows),
            "region": pa.array([f"region {k}" for k in range(12)]).take(region),
            "plan": pa.array(["basic", "plus", "full"]).take(plan),
            "urgent": x[4] + random.normal(size=rows) > 1,
            "y": x[0] + 0.5 * x[4] + 0.3 * x[5] ** 2 + 0.4 * plan + random.normal(size=rows),
        }
    )


def write(path, rows):
    import pyarrow.parquet as pq

    from covary._io.atomic import replacing

    with replacing(path) as temporary, pq.ParquetWriter(temporary, row_group(0, 1).schema) as writer:
        for first in range(0, rows, GROUP_ROWS):
            writer.write_table(row_group(first, min(GROUP_ROWS, rows - first)))


def analyze(path):
    """The seconds and the peak resident gigabytes of the whole command."""
    command = [sys.executable, "-m", "covary", "analyze", path, "--target", "y", "--stream"]
    start = time.perf_counter()
    process = subprocess.Popen([*command, "-o", path.with_suffix(".html")], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"covary analyze failed on {path}")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=100_000_000, help="the rows of the larger file")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    warm_up, *sizes = min(200_000, options.rows), options.rows // 10, options.rows
    paths = {rows: options.folder / f"{rows}.parquet" for rows in (warm_up, *sizes)}
    # A child's peak starts from its parent's, so this process must stay small.
    with ProcessPoolExecutor(1) as writer:
        for rows, path in paths.items():
            if not path.exists():
                writer.submit(write, path, rows).result()
    analyze(paths[warm_up])
    print("| Rows | Parquet (GB) | Time (s) | Peak memory (GB) |\n| --- | --- | --- | --- |")
    measured = []
    for rows in sizes:
        measured.append(analyze(paths[rows]))
        seconds, peak = measured[-1]
        print(
            f"| {rows:,} | {paths[rows].stat().st_size / 1e9:.1f} | {seconds:.1f} | {peak:.2f} |", flush=True
        )
    growth = measured[1][0] / measured[0][0]
    print(f"\nTen times the rows took {growth:.1f} times as long.")
    if growth > MOST_GROWTH or peak >= MOST_GIGABYTES:
        sys.exit(f"Missed: the targets are {MOST_GROWTH} times as long, and under {MOST_GIGABYTES} GB.")


if __name__ == "__main__":
    main()
