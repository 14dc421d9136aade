"""What verification found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    name: str
    against: str
    worst: float  # the largest error, relative unless `unit` says otherwise
    passed: bool
    where: str = ""  # of the worst error
    unit: str = ""


@dataclass(frozen=True)
class Report:
    checks: tuple[Check, ...]
    accurate: tuple[tuple[float, float], ...]  # the confirmed range of each predictor

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def __str__(self) -> str:
        rows = [("check", "against", "worst error", "")]
        rows += [
            (
                c.name,
                c.against,
                f"{c.worst:.2f} {c.unit}" if c.unit else f"{c.worst:.1e}",
                "ok" if c.passed else "FAILED",
            )
            for c in self.checks
        ]
        widths = [max(len(row[column]) for row in rows) for column in range(3)]
        lines = [
            "  ".join(cell.ljust(width) for cell, width in zip(row, [*widths, 0], strict=True)).rstrip() for row in rows
        ]
        failures = [f"{check.name}: {check.where}" for check in self.checks if not check.passed]
        ranges = ", ".join(f"[{lower:g}, {upper:g}]" for lower, upper in self.accurate)
        return "\n".join([*lines, "", *(failures or [f"Accuracy confirmed for eta in {ranges}."])])
