"""The function table: each function's NumPy form, high-precision value, derivative and textbook meaning.

The stable functions are opaque nodes, so that SymPy never rewrites them into forms that cancel. Their NumPy forms
name the helpers of runtime/elementary.py and runtime/special.py.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import factorial
from operator import add
from typing import Any

import sympy as sp
from flint import arb

from glmsym.core import in_arb

HALF = sp.S.Half
_S = sp.Symbol("s")


@dataclass(frozen=True)
class Entry:
    code: str
    precise: Callable[..., Any] | None  # None where `meaning` serves
    meaning: Callable[..., sp.Expr] | None = None  # in SymPy's own functions, for an opaque node


TABLE: dict[Any, Entry] = {
    sp.exp: Entry("np.exp({})", arb.exp),
    sp.log: Entry("np.log({})", arb.log),
    sp.Abs: Entry("np.abs({})", abs),
    sp.sign: Entry("np.sign({})", arb.sgn),
    sp.floor: Entry("np.floor({})", arb.floor),
    sp.ceiling: Entry("np.ceil({})", arb.ceil),
    sp.sin: Entry("np.sin({})", arb.sin),
    sp.cos: Entry("np.cos({})", arb.cos),
    sp.tan: Entry("np.tan({})", arb.tan),
    sp.cot: Entry("(1 / np.tan({}))", arb.cot),
    sp.asin: Entry("np.arcsin({})", arb.asin),
    sp.acos: Entry("np.arccos({})", arb.acos),
    sp.atan: Entry("np.arctan({})", arb.atan),
    sp.atan2: Entry("np.arctan2({}, {})", arb.atan2),
    sp.sinh: Entry("np.sinh({})", arb.sinh),
    sp.cosh: Entry("np.cosh({})", arb.cosh),
    sp.tanh: Entry("np.tanh({})", arb.tanh),
    sp.asinh: Entry("np.arcsinh({})", arb.asinh),
    sp.atanh: Entry("np.arctanh({})", arb.atanh),
    sp.gamma: Entry("special.gamma({})", arb.gamma),
    sp.loggamma: Entry("special.gammaln({})", arb.lgamma),
    sp.factorial: Entry("special.gamma({} + 1)", lambda x: (x + 1).gamma()),
    sp.binomial: Entry("special.binom({}, {})", lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()),
    sp.beta: Entry("special.beta({}, {})", lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma()),
    sp.polygamma: Entry("special.polygamma({}, {})", in_arb.polygamma),
    sp.besseli: Entry("special.iv({}, {})", lambda order, x: x.bessel_i(order)),
    sp.besselk: Entry("special.kv({}, {})", lambda order, x: in_arb.scaled_bessel_k(order, x) / x.exp()),
    sp.lowergamma: Entry("(special.gammainc({0}, {1}) * special.gamma({0}))", in_arb.lower_gamma),
    sp.uppergamma: Entry("(special.gammaincc({0}, {1}) * special.gamma({0}))", in_arb.upper_gamma),
    sp.LambertW: Entry("special.lambertw({}).real", arb.lambertw),
}


def _opaque(name: str, entry: Entry, *slopes: Callable[..., sp.Expr] | None, positive: bool | None = None) -> Any:
    """A new node; `slopes` are its partial derivatives, None where there is none."""

    def fdiff(self: sp.Function, argindex: int = 1) -> sp.Expr:
        slope = slopes[argindex - 1] if slopes else None
        return slope(*self.args) if slope else sp.Function.fdiff(self, argindex)

    members = {"fdiff": fdiff, "is_real": True, "__module__": __name__} | ({"is_positive": True} if positive else {})
    node = type(name, (sp.Function,), members)
    TABLE[node] = entry
    return node


def normal_density(x: sp.Expr) -> sp.Expr:
    return sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)


def exp_polynomial(x: Any, order: int) -> Any:
    """The terms of exp(x) below x^order."""
    return sum(x**k / factorial(k) for k in range(1, order)) + 1


def log1p_polynomial(x: Any, order: int) -> Any:
    """The terms of log(1 + x) below x^order."""
    return sum((-1) ** (k + 1) * x**k / k for k in range(1, order))


def stirling_head(order: int, x: Any, log: Callable[[Any], Any] = sp.log, pi: Any = sp.pi) -> Any:
    """The leading terms at infinity of log gamma (order -1), digamma (0) or trigamma (1)."""
    if order == -1:
        return (2 * x - 1) / 2 * log(x) - x + log(2 * pi) / 2
    return log(x) - 1 / (2 * x) if order == 0 else 1 / x + 1 / (2 * x * x)


def _stirling_tail(order: Any, x: Any) -> Any:
    n = int(order.unique_fmpz())
    whole = x.lgamma() if n == -1 else in_arb.polygamma(order, x)
    return (whole - stirling_head(n, x, arb.log, arb.pi())) * x ** (n + 2)


def _zeta_derivative(order: sp.Expr, u: sp.Expr, *start: sp.Expr) -> sp.Expr:
    return sp.Subs(sp.zeta(_S, *start).diff(_S, order), _S, u + 1) if order else sp.zeta(u + 1, *start)


# Brackets that SymPy may not open, so that what is inside is computed first.
Group: Any = _opaque("Group", Entry("({})", lambda x: x, lambda x: x), lambda x: sp.S.One)
Phi: Any = _opaque(
    "Phi",
    Entry("special.ndtr({})", in_arb.normal_cdf, lambda x: (1 + sp.erf(x / sp.sqrt(2))) / 2),
    normal_density,
    positive=True,
)
Probit: Any = _opaque(
    "Probit",
    Entry(
        "special.ndtri({})", lambda p: -(2 * p).erfcinv() * arb(2).sqrt(), lambda p: sp.sqrt(2) * sp.erfinv(2 * p - 1)
    ),
    lambda p: 1 / normal_density(Probit(p)),
)
LogPhi: Any = _opaque(
    "LogPhi",
    Entry("special.log_ndtr({})", lambda x: in_arb.normal_cdf(x).log(), lambda x: sp.log(Phi(x))),
    lambda x: Mills(x),
)
Mills: Any = _opaque(
    "Mills",
    Entry("inverse_mills({})", in_arb.mills, lambda x: normal_density(x) / Phi(x)),
    lambda x: -Mills(x) * MillsExcess(x, Mills(x)),
    positive=True,
)
MillsExcess: Any = _opaque("MillsExcess", Entry("mills_excess({}, {})", add, add), positive=True)
Expit: Any = _opaque(
    "Expit",
    Entry("expit({})", lambda x: 1 / (1 + (-x).exp()), lambda x: 1 / (1 + sp.exp(-x))),
    lambda x: Expit(x) * Expit(-x),
    positive=True,
)
Softplus: Any = _opaque(
    "Softplus",
    Entry("softplus({})", lambda x: x.exp().log1p(), lambda x: sp.log(1 + sp.exp(x))),
    Expit,
    positive=True,
)
Expm1: Any = _opaque("Expm1", Entry("np.expm1({})", arb.expm1, lambda x: sp.exp(x) - 1), sp.exp)
Log1p: Any = _opaque("Log1p", Entry("np.log1p({})", arb.log1p, lambda x: sp.log(1 + x)), lambda x: 1 / (1 + x))
Log1mexp: Any = _opaque(
    "Log1mexp",
    Entry("log1mexp({})", lambda x: (-x.expm1()).log(), lambda x: sp.log(1 - sp.exp(x))),
    lambda x: sp.exp(x) / Expm1(x),
)
LogAbs: Any = _opaque(
    "LogAbs", Entry("np.log(np.abs({}))", lambda x: abs(x).log(), lambda x: sp.log(sp.Abs(x))), lambda x: 1 / x
)
XLogY: Any = _opaque(
    "XLogY",
    Entry(
        "xlogy({}, {})",
        lambda x, y: x if x == 0 else arb.neg_inf() if y == 0 else x * y.log(),
        lambda x, y: x * sp.log(y),
    ),
)
LogRising: Any = _opaque(
    "LogRising",
    Entry(
        "log_rising({}, {})",
        lambda x, step: (x + step).lgamma() - x.lgamma(),
        lambda x, step: sp.loggamma(x + step) - sp.loggamma(x),
    ),
)


def _with_derivatives(name: str, code: str, meaning: Callable[..., sp.Expr]) -> Any:
    """A node f(order, w, ...): the derivative of that order in w of `meaning`."""

    @cache
    def derivative(order: int, arity: int) -> tuple[tuple[sp.Symbol, ...], sp.Expr]:
        symbols = sp.symbols(f"argument:{arity}", real=True)
        return symbols, meaning(*symbols).diff(symbols[0], order)

    def spelled(order: sp.Expr, *arguments: sp.Expr) -> sp.Expr:
        symbols, expression = derivative(int(order), len(arguments))
        return expression.xreplace(dict(zip(symbols, arguments, strict=True)))

    node = _opaque(name, Entry(code, None, spelled), None, lambda order, *rest: node(order + 1, *rest), None)
    return node


# Log gamma of exp(w), less the terms that grow. Those then cancel on paper against the rest of a density.
StirlingRest = _with_derivatives(
    "StirlingRest", "stirling_rest({}, {})", lambda w: sp.loggamma(sp.exp(w)) - (sp.exp(w) - HALF) * w + sp.exp(w)
)
RisingRest = _with_derivatives(
    "RisingRest",
    "rising_rest({}, {}, {})",
    lambda w, step: sp.loggamma(sp.exp(w) + step) - sp.loggamma(sp.exp(w)) - step * w,
)
ZetaExcess: Any = _opaque(
    "ZetaExcess",
    Entry(
        "hurwitz({}, {}, 2)",
        lambda order, u: in_arb.hurwitz(order, u, arb(2)),
        lambda order, u: _zeta_derivative(order, u) - int(order == 0),
    ),
    None,
    lambda order, u: ZetaExcess(order + 1, u),
)
Hurwitz: Any = _opaque(  # the derivative of that order in u of zeta(1 + u, start)
    "Hurwitz",
    Entry("hurwitz({}, {}, {})", in_arb.hurwitz, _zeta_derivative),
    None,
    lambda order, u, start: Hurwitz(order + 1, u, start),
    lambda order, u, start: -(u + 1) * Hurwitz(order, u + 1, start) - order * Hurwitz(max(order - 1, 0), u + 1, start),
)
Kummer: Any = _opaque(
    "Kummer",
    Entry("confluent({}, {}, {})", lambda a, b, x: x.hypgeom_1f1(a, b), lambda a, b, x: sp.hyper([a], [b], x)),
    *[None] * 2,
    lambda a, b, x: a / b * Kummer(a + 1, b + 1, x),
)
Tricomi: Any = _opaque(
    "Tricomi",
    Entry(
        "tricomi_integral({}, {}, {})",
        lambda a, b, x: in_arb.with_guard_bits(lambda x, b: x.hypgeom_u(a, b))(b, x),
        lambda a, b, x: (
            sp.exp(x) * sp.expint(2 - b, x)
            if a == 1
            else sp.meijerg([1 - a], [], [0, 1 - b], [], x) / (sp.gamma(a) * sp.gamma(a - b + 1))
        ),
    ),
    *[None] * 2,
    lambda a, b, x: -a * Tricomi(a + 1, b + 1, x),
    positive=True,
)
LogBell: Any = _opaque("LogBell", Entry("log_bell({})", in_arb.log_bell, lambda n: sp.log(sp.bell(n, evaluate=False))))
Polylog: Any = _opaque(
    "Polylog",
    Entry("polylog({}, {})", in_arb.polylog, lambda s, z: sp.polylog(s, z, evaluate=False)),
    None,
    lambda s, z: Polylog(s - 1, z) / z,
)
Gauss: Any = _opaque(
    "Gauss",
    Entry(
        "special.hyp2f1({}, {}, {}, {})",
        lambda a, b, c, x: x.hypgeom_2f1(a, b, c),
        lambda a, b, c, x: sp.hyper([a, b], [c], x),
    ),
    *[None] * 3,
    lambda a, b, c, x: a * b / c * Gauss(a + 1, b + 1, c + 1, x),
)
LogScaledBessel: Any = _opaque(
    "LogScaledBessel",
    Entry(
        "log_scaled_bessel({}, {})",
        lambda order, x: x.bessel_i(order, scaled=True).log(),
        lambda order, x: sp.log(sp.besseli(order, x)) - x,
    ),
    None,
    lambda order, x: BesselRatio(order, x) + order / x - 1,
)
LogScaledBesselK: Any = _opaque(
    "LogScaledBesselK",
    Entry(
        "log_scaled_bessel_k({}, {})",
        lambda order, x: in_arb.scaled_bessel_k(order, x).log(),
        lambda order, x: sp.log(sp.besselk(order, x)) + x,
    ),
    None,
    lambda order, x: 1 + order / x - sp.exp(LogScaledBesselK(order + 1, x) - LogScaledBesselK(order, x)),
)
LogGammaShare: Any = _opaque(  # side 1 is the lower incomplete gamma function, and side -1 the upper
    "LogGammaShare",
    Entry(
        "log_gamma_share({}, {}, {})",
        None,
        lambda side, s, x: sp.log((sp.lowergamma if side > 0 else sp.uppergamma)(s, x, evaluate=False) / sp.gamma(s)),
    ),
    None,
    None,
    lambda side, s, x: side * sp.exp((s - 1) * sp.log(x) - x - sp.loggamma(s) - LogGammaShare(side, s, x)),
)
BesselRatio: Any = _opaque(
    "BesselRatio",
    Entry(
        "bessel_ratio({}, {})", in_arb.bessel_ratio, lambda order, x: sp.besseli(order + 1, x) / sp.besseli(order, x)
    ),
    None,
    lambda order, x: 1 - BesselRatio(order, x) ** 2 - (2 * order + 1) * BesselRatio(order, x) / x,
    positive=True,
)

# What is left of a function after its leading terms, scaled to tend to a constant. Writing a function as its leading
# terms plus such a tail is exact, and lets those terms cancel on paper.
ExpTail: Any = _opaque(
    "ExpTail",
    Entry(
        "exp_tail({}, {})",
        lambda x, n: (x.exp() - exp_polynomial(x, int(n.unique_fmpz()))) / x**n,
        lambda x, n: (sp.exp(x) - exp_polynomial(x, int(n))) / x**n,
    ),
    lambda x, n: ExpTail(x, n) - n * ExpTail(x, n + 1),
    positive=True,
)
Log1pTail: Any = _opaque(
    "Log1pTail",
    Entry(
        "log1p_tail({}, {})",
        lambda x, n: (x.log1p() - log1p_polynomial(x, int(n.unique_fmpz()))) / x**n,
        lambda x, n: (sp.log(1 + x) - log1p_polynomial(x, int(n))) / x**n,
    ),
    lambda x, n: (-1) ** n / (1 + x) - n * Log1pTail(x, n + 1),
)
MillsTail: Any = _opaque(
    "MillsTail", Entry("mills_tail({})", None, lambda x: 2 / (1 / (Mills(x) + x) + x) + x), positive=True
)
StirlingTail: Any = _opaque(
    "StirlingTail",
    Entry(
        "stirling_tail({}, {})",
        _stirling_tail,
        lambda n, x: ((sp.loggamma(x) if n == -1 else sp.polygamma(n, x)) - stirling_head(int(n), x)) * x ** (n + 2),
    ),
)
BesselTail: Any = _opaque(
    "BesselTail",
    Entry(
        "bessel_tail({}, {})",
        lambda order, x: (1 - (2 * order + 1) / (2 * x) - in_arb.bessel_ratio(order, x)) * x * x,
        lambda order, x: (1 - (order + HALF) / x - BesselRatio(order, x)) * x**2,
    ),
)


# Readers know these by name, so a document does not spell them out.
NAMED = (Phi, Hurwitz, Kummer, Tricomi, Gauss, Polylog, LogBell)


def spelled_out(expression: sp.Expr, keep: tuple[Any, ...] = ()) -> sp.Expr:
    """The expression with every opaque node, except those in `keep`, replaced by its meaning."""
    arguments = [spelled_out(argument, keep) for argument in expression.args]
    meaning = TABLE[expression.func].meaning if expression.func in TABLE and expression.func not in keep else None
    if meaning:
        return spelled_out(meaning(*arguments), keep)
    return expression.func(*arguments) if arguments else expression
