"""Fits on a local Dask cluster: against dask-glm, and on Parquet data several times the workers' memory.

python benchmarks/dask_cluster.py [--only peers large] [--rows N] [--times 4] [--workers 2]
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, wait

import glmsym

WORKERS, WORKER_BYTES, PARTITION_ROWS = 2, 1_000_000_000, 100_000
SLOPES = 0.2 * np.sin(np.arange(1, 21))
REGIONS = {"east": 0.0, "north": 0.3, "south": -0.2, "west": 0.1}


def cluster(folder, memory, count=WORKERS):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    return LocalCluster(n_workers=count, threads_per_worker=1, memory_limit=memory, local_directory=folder, **settings)


def timed(function, repeats, client):
    """The least time on the clock, the least CPU time of this process and the workers together, and the result."""

    def clocks():
        return np.array([time.perf_counter(), time.process_time() + sum(client.run(time.process_time).values())])

    runs = []
    while len(runs) < repeats and (not runs or runs[-1][0] < 20):
        start = clocks()
        result = function()
        runs.append(clocks() - start)
    wall, cpu = np.min(runs, axis=0)
    return f"{wall:6.1f} s, {cpu:6.1f} s of CPU", result


def against_dask_glm(rows, folder):
    """Logistic regression on arrays that the workers hold. Only glmsym's time includes standard errors."""
    from dask_glm import algorithms

    with cluster(folder, "4GB") as workers, Client(workers) as client:
        rng = da.random.default_rng(0)
        X = rng.normal(size=(rows, len(SLOPES)), chunks=(rows // 8, -1))
        y = (rng.random(rows, chunks=rows // 8) < 1 / (1 + da.exp(-X @ SLOPES))).astype(float)
        wait(held := dask.persist(X, y))
        X, y = held
        exact = glmsym.fit(X.compute(), y.compute(), "bernoulli")
        fitters = {
            "glmsym": lambda: glmsym.fit(X, y, "bernoulli").coef.to_numpy(),
            "dask-glm, newton": lambda: algorithms.newton(X, y),
            "dask-glm, lbfgs": lambda: algorithms.lbfgs(X, y, lamduh=0.0),
        }
        glmsym.fit(X[::100], y[::100], "bernoulli")  # so that the workers have done their imports
        print(f"Logistic regression, {rows:,} x {len(SLOPES)}, {WORKERS} workers")
        for name, fitter in fitters.items():
            seconds, coef = timed(fitter, 3, client)
            error = np.max(np.abs(np.asarray(coef) - exact.coef) / exact.se)
            print(f"  {name:18} {seconds}   {error:.0e} standard errors from the in-memory fit", flush=True)


def write_partition(path, seed):
    rng = np.random.default_rng(seed)
    X, region = rng.normal(size=(len(SLOPES), PARTITION_ROWS)), rng.integers(len(REGIONS), size=PARTITION_ROWS)
    claims = rng.poisson(np.exp(SLOPES @ X + np.array(list(REGIONS.values()))[region]))
    columns = {f"x{number}": column for number, column in enumerate(X)}
    frame = pd.DataFrame(columns | {"region": pd.array(list(REGIONS), "str").take(region), "claims": claims})
    frame.to_parquet(path, compression=None, use_dictionary=["region", "claims"])
    return path.stat().st_size


def larger_than_memory(times, worker_count, folder):
    memory = worker_count * WORKER_BYTES
    count = -(-times * memory // (8 * len(SLOPES) * PARTITION_ROWS))
    size = sum(write_partition(folder / f"part.{number}.parquet", number) for number in range(count))
    with cluster(folder / "workers", WORKER_BYTES, worker_count) as workers, Client(workers) as client:
        frame, before = dd.read_parquet(sorted(map(str, folder.glob("*.parquet")))), set(client.nthreads())
        seconds, result = timed(lambda: glmsym.fit("claims ~ .", frame, "poisson"), 1, client)
        lost = len(before - set(client.nthreads()))
    truth = [0, *SLOPES, *list(REGIONS.values())[1:]]
    print(f"Poisson regression, {result.n:,} rows, {size / 1e9:.2f} GB of Parquet, {memory / 1e9:.2f} GB of memory")
    error = np.max(np.abs(result.coef - truth) / result.se)
    print(f"  {seconds}, {lost} workers lost, at most {error:.1f} standard errors from the truth")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=["peers", "large"], default=["peers", "large"])
    parser.add_argument("--rows", type=int, default=2_000_000, help="for the comparison with dask-glm")
    parser.add_argument("--times", type=int, default=4, help="the size of the Parquet data over the workers' memory")
    parser.add_argument("--workers", type=int, default=WORKERS, help="for the Parquet data")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "peers" in options.only:
            against_dask_glm(options.rows, folder)
        if "large" in options.only:
            larger_than_memory(options.times, options.workers, Path(folder))


if __name__ == "__main__":
    main()
