"""Times each command as a whole process, and the cached paths from Python. Prints a Markdown table.

Usage: python benchmarks/commands.py [--catalogue]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from glmsym.spec.source import catalogue

EXAMPLES = Path(__file__).resolve().parent.parent / "docs" / "examples"
SHANKER = [
    "--density",
    "t^2/(t^2 + 1) * (t + y) * exp(-t*y)",
    "--support",
    "(0, oo)",
    "--parameter",
    "t in (0, oo) with log",
]
TRUNCATED = [
    "--density",
    "t^y / (y! * (exp(t) - 1 - t))",
    "--support",
    "{2, 3, ...}",
    "--parameter",
    "t in (0, oo) with log",
]
FORMULA = "visits ~ coinsurance + diseases + health"

CACHED = """
import time, glmsym
derivation = glmsym.derive("poisson")
start = time.perf_counter()
derivation.compile()
print(time.perf_counter() - start)
"""


def seconds(*arguments, repeats=3):
    """The median, since the first run also fills caches."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "glmsym", *map(str, arguments)], capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode > 1:
            raise SystemExit(done.stderr)
    return float(np.median(times))


def cases():
    header, *rows = (EXAMPLES / "visits.csv").read_text().splitlines()
    Path("large.csv").write_text("\n".join([header, *rows * 100]))
    yield "`--help`", seconds("--help")
    yield "`families`", seconds("families")
    yield "`derive bernoulli`", seconds("derive", "bernoulli")
    yield "`derive`, an uncatalogued one-parameter density", seconds("derive", *SHANKER)
    yield "`derive multivariate_normal`, 5 parameters", seconds("derive", "mvn")
    for suffix in ("json", "tex", "md", "html", *["pdf"] * bool(shutil.which("pdflatex"))):
        yield f"`derive poisson -o FILE.{suffix}`", seconds("derive", "poisson", "-o", f"out.{suffix}", "--force")
    yield "`generate bernoulli --link probit`", seconds("generate", "bernoulli", "--link", "probit", "-o", "out.py")
    yield "`verify` on that", seconds("verify", "out.py")
    yield "`generate`, an uncatalogued one-parameter density", seconds("generate", *SHANKER, "-o", "out.py")
    yield (
        "`generate`, one that cancels to second order in a tail",
        seconds("generate", *TRUNCATED, "-o", "out.py", repeats=1),
    )
    yield "`check` on a page of notes", seconds("check", EXAMPLES / "lecture.md")
    yield f"`fit`, {len(rows):,} rows, cached", seconds("fit", EXAMPLES / "visits.csv", FORMULA, "--family", "poisson")
    yield f"`fit`, {100 * len(rows):,} rows, cached", seconds("fit", "large.csv", FORMULA, "--family", "poisson")
    yield "`compile()` from the cache, in a new process", float(subprocess.check_output([sys.executable, "-c", CACHED]))
    if "--catalogue" in sys.argv:
        times = {name: seconds("generate", name, "-o", "out.py", repeats=1) for name in catalogue()}
        yield "`generate`, the median of the catalogue", float(np.median(list(times.values())))
        for name in sorted(times, key=times.get)[-2:]:
            yield f"`generate {name}`, one of the two slowest", times[name]


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["GLMSYM_CACHE"] = folder
        print("| Command | Seconds |\n|---|---|")
        for name, taken in cases():
            print(f"| {name} | {taken:.2f} |", flush=True)


if __name__ == "__main__":
    main()
