"""Times `glmsym check`, as a whole process, on notes of 40 to 2,000 formulas.

No two sections have the same numbers, so no earlier answer can be reused. One formula in 20 is wrong.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OPENING = r"""# Families

Throughout, $p(y;\eta) = b(y)\exp(\eta T(y) - a(\eta))$.
"""
# Twenty formulas, in which @ stands for a number.
SECTIONS = r"""
## Binomial with @ trials

For $y \in \{0, 1, \dots, @\}$,

$$p(y;\phi) = \binom{@}{y} \phi^y (1-\phi)^{@-y}$$
$$= \binom{@}{y} \exp\left(y \log\frac{\phi}{1-\phi} + @\log(1-\phi)\right)$$

- $\eta = \log\frac{\phi}{1-\phi}$
- $T(y) = y$
- $b(y) = \binom{@}{y}$
- $\phi = \frac{1}{1+e^{-\eta}}$
- $a(\eta) = @\log(1+e^{\eta})$
- $E[y] = @\phi$
- $\mathrm{Var}(y) = @\phi(1+\phi)$

## Poisson regression over @ days

Let $y_i \sim \mathrm{Poisson}(\mu_i)$ with $\mu_i = @ e^{\theta^T x_i}$ and $W = \mathrm{diag}(\mu_i)$.

$$\ell(\theta) = \sum_{i=1}^n (y_i \log\mu_i - \mu_i - \log y_i!)$$
$$= \sum_{i=1}^n (y_i \theta^T x_i + y_i \log @ - @ e^{\theta^T x_i} - \log y_i!)$$
$$\frac{\partial \ell}{\partial \theta_j} = \sum_{i=1}^n (y_i - \mu_i) x_{ij}$$
$$\nabla_\theta \ell = X^T (y - \mu)$$
$$\nabla^2_\theta \ell = -\sum_{i=1}^n \mu_i x_i x_i^T$$
$$= -X^T W X$$
$$\theta := \theta + (X^T W X)^{-1} X^T (y - \mu)$$
"""


def notes(formulas: int) -> str:
    return OPENING + "".join(SECTIONS.replace("@", str(number + 3)) for number in range(formulas // 20))


def run(path: Path) -> tuple[float, float, dict[str, int]]:
    """Wall-clock seconds, CPU seconds and the summary."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "glmsym", "check", path, "--format", "json"], capture_output=True)
    wall = time.perf_counter() - began
    now = resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, now.ru_utime + now.ru_stime - used.ru_utime - used.ru_stime, json.loads(done.stdout)["summary"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[40, 200, 1000, 2000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Formulas | Seconds | CPU seconds | ms a formula | Verified | Wrong | Unchecked |\n" + "|---:" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for size in options.sizes:
            path = Path(folder, "notes.md")
            path.write_text(notes(size), encoding="utf-8")
            walls, cpus, summaries = zip(*(run(path) for _ in range(options.repeats)), strict=True)
            wall, cpu = statistics.median(walls), statistics.median(cpus)
            counts = " | ".join(str(summaries[0][status]) for status in ("verified", "wrong", "unchecked"))
            print(f"| {size:,} | {wall:.2f} | {cpu:.2f} | {1000 * wall / size:.1f} | {counts} |")


if __name__ == "__main__":
    main()
