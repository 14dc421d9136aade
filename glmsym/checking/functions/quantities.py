"""What a function can claim to compute."""

from dataclasses import dataclass

from glmsym.core.errors import GlmsymError
from glmsym.spec.source import plain_name, suggestion


@dataclass(frozen=True)
class Quantity:
    name: str
    words: str
    role: str  # the function of a generated module that gives it, up to `sign`
    sign: int = 1

    @property
    def order(self) -> int | None:
        """How many times the log-likelihood is differentiated to give it."""
        return {"log_likelihood": 0, "gradient": 1, "hessian": 2}.get(self.role)

    @property
    def uses_y(self) -> bool:
        return self.role not in ("mean", "variance", "information")

    @property
    def has_absolute_allowance(self) -> bool:
        return self.role in ("log_likelihood", "gradient", "deviance")


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("mean", "the mean", "mean"),
        Quantity("variance", "the variance", "variance"),
        Quantity("log_likelihood", "the log-likelihood", "log_likelihood"),
        Quantity("gradient", "the gradient of the log-likelihood", "gradient"),
        Quantity("hessian", "the Hessian of the log-likelihood", "hessian"),
        Quantity("information", "the expected information", "information"),
        Quantity("deviance", "the unit deviance", "deviance"),
        Quantity("loss", "the loss", "log_likelihood", -1),
        Quantity("loss_gradient", "the gradient of the loss", "gradient", -1),
        Quantity("loss_hessian", "the Hessian of the loss", "hessian", -1),
    )
}
OBJECTIVE = "objective"  # the pair (loss_gradient, loss_hessian), as boosting libraries ask for it


def quantity_name(written: object) -> str:
    name, names = plain_name(str(written)), [*QUANTITIES, OBJECTIVE]
    if name not in names:
        raise GlmsymError(
            f"unknown quantity {written!r}{suggestion(name, names) or '; choose from ' + ', '.join(names)}"
        )
    return name
