"""Time the generated solvers beside scikit-learn, glum, rustystats and statsmodels, and write Markdown tables.

    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/solvers.py [-o FILE] [WORD...]

Each WORD must be in the name of a case for it to run. It forks, so it needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import signal
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from solver_cases import CASES, MODELS, Case, simulate
from solver_peers import PEERS
from threadpoolctl import ThreadpoolController

from glmsym.build.cache import load_solver

ACCURACY = 1e-4  # standard errors
BEHIND = 1.25  # a peer is stopped once it has taken this many times as long as the fastest so far
REPEAT = 0.6  # seconds

Error = Callable[[np.ndarray], float]


class Timing(NamedTuple):
    seconds: float
    exponent: int | None  # of the tolerance; None if it was stopped after `seconds`, or was never accurate enough

    def __str__(self) -> str:
        return "inexact" if np.isinf(self.seconds) else ">" * (self.exponent is None) + milliseconds(self.seconds)


class Result(NamedTuple):
    case: Case
    ours: float
    default: float  # at glmsym's default tolerance
    peers: dict[str, Timing]
    floor: float  # the time of one X @ coef
    error: float
    memory: float  # bytes

    @property
    def large(self) -> bool:
        return self.case.rows >= 100_000

    def speedup(self, but: str = "") -> float:
        """Over the fastest peer; on small data the target leaves rustystats out."""
        left_out = {but} if self.large else {but, "rustystats"}
        return (
            min((time.seconds for name, time in self.peers.items() if name not in left_out), default=np.nan) / self.ours
        )


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f}"


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    value = function()
    return time.perf_counter() - start, value


def best_time(function: Callable[[], Any], first: float | None = None) -> float:
    """The least of the first time and of as many more as fit in REPEAT seconds."""
    first = first or timed(function)[0]
    return min([first, *(timed(function)[0] for _ in range(min(int(REPEAT / first), 100)))])


def tune(fit: Callable[[float], np.ndarray], error: Error, limit: float, loosest: int) -> Timing:
    """The time at the loosest tolerance, among the powers of ten, that is accurate enough."""
    for exponent in range(loosest, -15, -1):
        run = partial(fit, 10.0**exponent)
        signal.setitimer(signal.ITIMER_REAL, limit)  # this process ends when the timer does
        seconds, coef = timed(run)
        signal.setitimer(signal.ITIMER_REAL, 0)
        if error(coef) <= ACCURACY:
            return Timing(best_time(run, seconds), exponent)
    return Timing(np.inf, None)


def time_peer(
    fit: Callable[..., np.ndarray], case: Case, data: tuple, error: Error, limit: float, loosest: int
) -> Timing:
    """In a process of its own, which can be stopped and leaves no threads behind."""

    def work() -> None:
        warnings.simplefilter("ignore")
        # SciPy's BLAS threads fight NumPy's, which makes L-BFGS many times slower.
        pools = ThreadpoolController()
        pools.select(filepath=[pool["filepath"] for pool in pools.info() if "scipy.libs" in pool["filepath"]]).limit(
            limits=1
        )
        fit(*simulate(Case(case.model, 500, 5)), 1e-4)
        sender.send(tune(partial(fit, *data), error, limit, loosest))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join()
    if process.exitcode not in (0, -signal.SIGALRM):
        sys.exit(f"a peer failed on {case}")
    return receiver.recv() if receiver.poll() else Timing(limit, None)


def measure(case: Case) -> Iterator[Result]:
    """Without standard errors, and then with them."""
    family, link, known = MODELS[case.model]
    X, y = simulate(case)
    fit = partial(load_solver(family, link).fit, X, y, **known)
    optimum = fit(start=fit(inference=False).coef)  # full Newton steps on all rows; the peers must agree with it

    def error(coef: np.ndarray) -> float:
        return np.abs((coef - optimum.coef) / optimum.se).max()

    floor = min(timed(partial(np.matmul, X, optimum.coef))[0] for _ in range(5))
    exponents = dict.fromkeys((peer.name for peer in PEERS), -2)
    for errors in (False, True):
        run = partial(fit, inference=errors, tolerance=ACCURACY)
        tracemalloc.start()
        coef = run().coef
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        if not error(coef) <= ACCURACY:
            sys.exit(f"glmsym is inexact on {case}")
        peers: dict[str, Timing] = {}
        for peer in PEERS:
            if case.model in peer.models and (peer.gives_errors or not errors):
                limit = np.clip(BEHIND * min((timing.seconds for timing in peers.values()), default=np.inf), 0.3, 30)
                peer_fit = partial(peer.fit, case.model, errors=errors)
                peers[peer.name] = time_peer(peer_fit, case, (X, y), error, limit, exponents[peer.name])
                exponents[peer.name] = peers[peer.name].exponent or exponents[peer.name]
        yield Result(case, best_time(run), best_time(partial(fit, inference=errors)), peers, floor, error(coef), memory)


def table(title: str, results: list[Result], large_target: float) -> str:
    names = [peer.name for peer in PEERS if any(peer.name in result.peers for result in results)]
    rows = [["Case", "glmsym", "(default)", *names, "Speed-up", "In `X @ coef`", "Memory"]]
    rows.append(["---", *["---:"] * (len(rows[0]) - 1)])
    for result in results:
        times = [
            milliseconds(result.ours),
            milliseconds(result.default),
            *(result.peers.get(name, "") for name in names),
        ]
        short = " (short)" * (result.speedup() < (large_target if result.large else 2))
        size = 8 * result.case.rows * result.case.columns
        over = " (over)" * (result.memory >= 0.1 * size >= 1e7)
        memory = f"{result.memory / 1e6:.0f} MB, {result.memory / size:.0%}{over}" if result.large else ""
        rows.append(
            [result.case, *times, f"{result.speedup():.1f}×{short}", f"{result.ours / result.floor:.0f}", memory]
        )
    lines = [f"## {title}", "", *(f"| {' | '.join(map(str, row))} |" for row in rows), ""]
    for label, large, but in (
        ("100,000 rows or more", True, ""),
        ("10,000 rows or fewer", False, ""),
        ("10,000 rows or fewer, without statsmodels' single-family classes", False, "statsmodels single"),
    ):
        if speedups := [result.speedup(but) for result in results if result.large == large and result.speedup(but) > 0]:
            lines.append(
                f"- {label}: {geometric_mean(speedups):.1f}× in geometric mean, {min(speedups):.1f}× at least."
            )
    lines.append(f"- glmsym's largest error: {max(result.error for result in results):.0e} standard errors.")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("-o", "--output", type=Path, help="write the tables here too")
    arguments = parser.parse_args()
    if forced := {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"} & os.environ.keys():
        parser.error(f"unset {' and '.join(forced)}, so that BLAS picks its best kernels")
    cases = [case for case in CASES if all(word in str(case) for word in arguments.words)]
    if not cases:
        parser.error("no case has all of these words in its name")
    pairs = []
    for case in cases:
        seconds, pair = timed(lambda case=case: tuple(measure(case)))
        pairs.append(pair)
        print(f"{case}: {pair[0].speedup():.1f}× and {pair[1].speedup():.1f}× ({seconds:.0f} s)", file=sys.stderr)
    plain, with_errors = map(list, zip(*pairs, strict=True))
    packages = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "glum", "rustystats", "statsmodels")
    )
    parts = [
        table("Coefficients only", plain, 2),
        table("With standard errors", with_errors, 3),
        f"Times are in milliseconds, on {os.cpu_count()} cores, with {packages}.\n",
    ]
    print(text := "\n\n".join(parts))
    if arguments.output:
        arguments.output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
