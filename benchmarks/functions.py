"""Time check_function, and score it on functions with known verdicts.

Usage: python benchmarks/functions.py [CASES.py]

CASES.py defines CASES, a list of dicts with the keys fn, family, link, quantity, known and verdict.
"""

import runpy
import statistics
import sys
import time
from pathlib import Path

import glmsym
from glmsym.build.cache import load_solver


def main(path):
    cases, seconds, told_apart, exact = runpy.run_path(str(path))["CASES"], [], 0, 0
    for case in cases:
        load_solver(case["family"], case["link"])  # the figures are for a cached family
        start = time.process_time()
        report = glmsym.check_function(
            case["fn"], **{key: case[key] for key in ("family", "link", "quantity", "known")}
        )
        seconds.append(time.process_time() - start)
        told_apart += (report.verdict == "right") == (case["verdict"] == "right")
        exact += report.verdict == case["verdict"]
        if report.verdict != case["verdict"]:
            print(f"labelled {case['verdict']}, found {report.verdict}: {report.subject}: {report.counterexample}")
    print(f"{len(cases)} functions: {told_apart} told right from faulty, {exact} with the exact verdict")
    print(f"CPU seconds a check: median {statistics.median(seconds):.2f}, greatest {max(seconds):.2f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("functions_cases.py"))
