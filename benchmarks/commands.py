"""Times each job, as a whole command and from Python, at a usual size and at ten times that. Prints Markdown.

Usage: python benchmarks/commands.py [--catalogue] [WORD...]   Each WORD must be in a job's name.
Times are CPU seconds, so that other programs disturb them little. It needs Linux.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from math import factorial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from notes_speed import notes

from glmsym.spec.source import catalogue

ROWS = 100_000
FORMULA = "claims ~ age + power + region + brand"

# Python's imports are left out of its figure by doing the job once before, on another input.
IN_PYTHON = """
import time, glmsym
from glmsym.build.verify import verify_file
from pathlib import Path
def run(name):
    {setup}
    start = time.process_time()
    {call}
    return time.process_time() - start
if {warm}:
    run("first")
print(run("{name}"))
"""
# In a process of its own, since a child's peak memory starts from its parent's.
TABLE = """
import numpy as np, pandas as pd
rng, rows = np.random.default_rng(0), {rows}
frame = pd.DataFrame(dict(age=rng.integers(18, 90, rows), power=rng.gamma(9, 10, rows).round(1), id=np.arange(rows)))
frame["region"], frame["brand"] = (rng.choice([f"L{{n}}" for n in range(levels)], rows) for levels in (12, 20))
frame["claims"] = rng.poisson(np.exp(frame["power"] / 200 - frame["age"] / 60))
frame.to_csv("{name}.csv", index=False), frame.to_parquet("{name}.parquet")
"""


class Job(NamedTuple):
    """In `command`, @ stands for the input's name; in Python that is `name`."""

    title: str
    command: str
    call: str
    setup: str = "pass"
    warm: bool = True


DERIVE = 'glmsym.derive(f"{name}.toml")'
JOBS = [
    Job("derive", "derive @.toml", f"str({DERIVE})"),
    *(
        Job(f"derive to .{suffix}", f"derive @.toml -o out.{suffix}", f'{DERIVE}.save("out.{suffix}")')
        for suffix in ("json", "tex", "md", "html", *["pdf"] * bool(shutil.which("pdflatex")))
    ),
    Job("generate", "generate @.toml -o @.py", f'{DERIVE}.generate(f"{{name}}.py")'),
    Job("verify", "verify @.py", 'verify_file(Path(f"{name}.py"))'),
    Job("compile, cached", "", "derived.compile()", f"derived = {DERIVE}", warm=False),
    Job("check", "check @.md", 'glmsym.check(f"{name}.md")'),
    *(
        Job(
            f"fit a .{suffix}, cached",
            f'fit @.{suffix} "{FORMULA}" --family poisson',
            f'glmsym.fit("{FORMULA}", f"{{name}}.{suffix}", "poisson").summary()',
        )
        for suffix in ("csv", "parquet")
    ),
    *(
        Job(
            f"predict, with {kind} intervals",
            "",
            f'result.predict(f"{{name}}.parquet", interval="{kind}")',
            f'result = glmsym.fit("{FORMULA}", "first.parquet", "poisson")',
        )
        for kind in ("confidence", "prediction")
    ),
]


def mixture(terms: int) -> str:
    """An uncatalogued spec, of Lindley's kind: an exponential density times a polynomial."""
    numerator = " + ".join(f"y^{2 * k}/{factorial(2 * k)}" if k else "t" for k in range(terms))
    mass = " + ".join(f"1/t^{2 * k + 1}" if k else "1" for k in range(terms))
    return (
        f'density = "({numerator}) * exp(-t*y) / ({mass})"\nsupport = "(0, oo)"\n'
        '[parameters]\nt = "(0, oo)"\n[links]\nt = "log"\n'
    )


def write_inputs() -> None:
    for name, terms, formulas, rows in (("first", 1, 20, 1000), ("usual", 2, 40, ROWS), ("large", 11, 400, 10 * ROWS)):
        Path(f"{name}.toml").write_text(mixture(terms))
        Path(f"{name}.md").write_text(notes(formulas), encoding="utf-8")
        python(TABLE.format(name=name, rows=rows))
        python(f"import glmsym; glmsym.derive('{name}.toml').compile()")  # figures need the solver
    python("import glmsym; glmsym.derive('poisson').compile()")


def command(line: str) -> tuple[float, float]:
    """CPU seconds, and the peak of memory in MB."""
    process = subprocess.Popen([sys.executable, "-m", "glmsym", *shlex.split(line)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, line.startswith("check")):
        sys.exit(f"glmsym {line} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def python(script: str) -> tuple[float]:
    return (float(subprocess.check_output([sys.executable, "-c", script]) or 0),)


def least(run: Callable[[str], tuple], text: str) -> tuple:
    """Of two runs, unless the first is slow."""
    first = run(text)
    return first if first[0] > 2 else min(first, run(text))


def cells(job: Job, name: str) -> list[str]:
    seconds, memory = least(command, job.command.replace("@", name)) if job.command else (None, None)
    (inside,) = least(python, IN_PYTHON.format(name=name, **job._asdict()))
    return [*([f"{seconds:.2f}", f"{memory:.0f}"] if job.command else ["", ""]), f"{inside:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--catalogue", action="store_true", help="also generate every catalogue entry, once")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["GLMSYM_CACHE"] = folder
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        write_inputs()
        print("| Job | Command | MB | Python | Command, 10× | MB, 10× | Python, 10× |\n|---" + "|---:" * 6 + "|")
        for line in ("--help", "families"):
            print("| `{}` | {:.2f} | {:.0f} | | | | |".format(line, *least(command, line)))
        for job in JOBS:
            if all(word in job.title for word in options.words):
                row = [cell for name in ("usual", "large") for cell in cells(job, name)]
                print(f"| {' | '.join([job.title, *row])} |", flush=True)
        if options.catalogue:
            times = {name: command(f"generate {name} -o out.py")[0] for name in catalogue()}
            slowest = ", ".join(f"{name} {times[name]:.1f} s" for name in sorted(times, key=times.get)[-2:])
            print(
                f"\nOver the catalogue, `generate` has a median of {median(times.values()):.1f} s. Slowest: {slowest}."
            )


if __name__ == "__main__":
    main()
