"""The compiler: lower a derivation, print it, and verify what was printed."""

from collections.abc import Callable
from dataclasses import dataclass

from glmsym.build.accuracy import Accuracy
from glmsym.build.loading import load_source
from glmsym.build.report import Report
from glmsym.build.subject import Subject
from glmsym.build.verify import SECONDS, other_checks
from glmsym.codegen.module import ModuleText, Packaging, shared_solver
from glmsym.core.errors import VerificationError
from glmsym.core.limits import time_limit
from glmsym.core.nodes import Series
from glmsym.derivation.pipeline import Derivation
from glmsym.lower.kernel import Kernel, lower


@dataclass(frozen=True)
class Generated:
    source: str
    report: Report


def generate(
    derivation: Derivation,
    packaging: Packaging = "standalone",
    progress: Callable[[str], object] = len,
    kernel: Kernel | None = None,
) -> Generated:
    """Raises VerificationError rather than return source that failed a check."""
    name, (link, _) = derivation.model.spec.name, derivation.glm()
    solver = shared_solver() if packaging == "sibling" else None
    with time_limit(SECONDS, f"generating {name}"):
        progress("searching for accurate forms")
        text = ModuleText(derivation, kernel or lower(derivation), packaging)
        progress("verifying")
        draft = Subject(load_source(text.source([(eta, eta) for eta in link.typical], far_y=False), solver), derivation)
        # Far out in y a series is too long for the reference, and other densities may be inaccurate only there.
        for far_y in (False,) if derivation.model.density.has(Series) else (True, False):
            checks, accurate = Accuracy(draft, far_y).run(None)
            if all(check.passed for check in checks):
                break
        # The final source differs from the draft only in stating what was confirmed.
        source = text.source(accurate, far_y)
        report = Report((*checks, *other_checks(Subject(load_source(source, solver), derivation))), accurate)
    if not report.passed:
        raise VerificationError(f"the solver for {name} failed verification, so nothing was written\n\n{report}")
    return Generated(source, report)
