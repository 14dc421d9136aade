"""The likelihood's derivatives as a textbook has them: in the mean or the parameters, by the chain rule.

The derivation records them in the linear predictor, where they are long. Each form here is checked against that one.
"""

from functools import cached_property

import sympy as sp

from glmsym.core.functions import Phi, Probit
from glmsym.core.nodes import DELTA
from glmsym.core.rational import distributed, factored, merged, tidy
from glmsym.derivation.dispersion import MU
from glmsym.derivation.logarithms import Splitter, is_residual
from glmsym.render.maths.arrangement import Bell
from glmsym.render.maths.polish import compact, size
from glmsym.render.scene import Scene, upper_triangle

_LONG, _LONGEST_DIVIDED, _LONGEST_PROVED = 16, 80, 150
_PREFERENCE = 4  # for a form in the mean or the parameters over one in the predictor


class _Cumulative(sp.Function):
    """Phi, while it is being differentiated."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Bell(self.args[0])


def slope(expression: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    return expression.replace(Phi, _Cumulative).diff(symbol).replace(_Cumulative, Phi)


class Calculus:
    """`definitions` gives each working variable in terms of the predictors."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.model, derivation = scene, scene.model, scene.derivation
        self.link, self.likelihood = derivation.glm()
        self.form, self.moments, scaled = derivation.form, derivation.moments, derivation.dispersion
        self.is_scalar = len(self.link.eta) == 1 and self.model.size is None
        self.is_binary = self.is_scalar and (self.model.support.kind, self.model.support.atoms) == ("points", (0, 1))
        self._partials: dict[sp.Symbol, sp.Expr] = {}
        self.in_mean: dict[sp.Symbol, sp.Expr] = {}
        self.definitions = {
            parameter: self.link.parameters[parameter]
            for parameter in self.link.parameters
            if parameter in self.model.parameters
        }
        if scene.has_mean and scaled and scaled.parameter is not None and self._suits_mean(scaled.parameter):
            self.in_mean = dict.fromkeys(self.model.parameters, scaled.parameter)
            self.definitions = {MU: (self.likelihood.response or ())[0]}
        self.functions = tuple(self._converted(function) for function in self.link.functions)

    def _suits_mean(self, parameter: sp.Expr) -> bool:
        """A canonical link can do without the mean, if the parameter is an awkward function of it."""
        is_awkward = size(parameter) > _LONG or parameter.has(sp.Function)
        return self.link.acts_on == "mean" or (self.link.acts_on != "parameters" and not is_awkward)

    def _converted(self, expression: sp.Expr) -> sp.Expr:
        """From the parameters to the working variables."""
        converted = expression.xreplace(self.in_mean)
        return converted if set(self.in_mean.values()) <= {MU} else tidy(converted)

    def _without_predictors(self, expression: sp.Expr) -> sp.Expr:
        return tidy(expression.xreplace(dict(zip(self.link.eta, self.functions, strict=True))))

    @cached_property
    def height(self) -> sp.Expr:
        """One observation's log-likelihood."""
        recorded = self.scene.derivation.log_density
        if not self.in_mean:
            return recorded
        form = recorded.xreplace(self.in_mean)
        if any(sp.denom(sp.together(parameter)).has(MU) for parameter in self.in_mean.values()):
            form = Splitter([MU], self.scene.points).inside(form)
        return form if self.scene.holds(form, recorded) else recorded

    @cached_property
    def rates(self) -> dict[sp.Symbol, tuple[sp.Symbol, sp.Expr]]:
        """Each variable's predictor, and its derivative in it. Empty if a variable has several predictors."""
        rates = {}
        for variable, definition in self.definitions.items():
            predictors = [eta for eta in self.link.eta if definition.has(eta)]
            if len(predictors) != 1 or self.link.has_reference:
                return {}
            direct = tidy(slope(definition, predictors[0]))
            forms = [self._without_predictors(direct), direct.subs(definition, variable)]
            forms = [form for form in forms if not form.has(Probit)]
            rates[variable] = predictors[0], self.scene.simplest(direct, *forms, allowance=2)
        return rates

    def partial(self, variable: sp.Symbol) -> sp.Expr:
        """The log-likelihood's derivative in one variable of a model with no symbolic length."""
        if variable not in self._partials:
            direct = slope(self.height, variable)
            self._partials[variable] = self.scene.simplest(direct, compact(direct))
        return self._partials[variable]

    def _along(self, expression: sp.Expr, eta: sp.Symbol) -> sp.Expr:
        if MU not in self.rates and self.moments.mean:
            expression = expression.xreplace({MU: self.moments.mean[0]})
        through = (slope(expression, variable) * rate for variable, (own, rate) in self.rates.items() if own == eta)
        return slope(expression, eta) + sp.Add(*through)

    @cached_property
    def residuals(self) -> tuple[sp.Expr, ...]:
        if self.form is None or self.moments.statistic_mean is None:
            return ()
        means = self.moments.statistic_mean
        if self.scene.has_mean and (self.link.acts_on != "parameters" or not means[0].is_Symbol):
            means = (MU,)
        return tuple(t - mean for t, mean in zip(self.form.sufficient_statistic, means, strict=True))

    @cached_property
    def _natural_slope(self) -> sp.Expr:
        natural = self.form.natural_parameter[0] if self.form else sp.S.Zero
        return tidy(self._along(self._converted(natural), self.link.eta[0]))

    @cached_property
    def score(self) -> tuple[sp.Expr, ...]:
        return tuple(
            self.scene.simplest(recorded, *self._score_forms(position), allowance=_PREFERENCE)
            for position, recorded in enumerate(self.likelihood.gradient)
        )

    def _score_forms(self, position: int) -> list[sp.Expr]:
        if self.link.acts_on == "natural parameter" and not self.is_scalar:
            return [self.residuals[position]]
        if self.model.size is not None:
            return [self._without_predictors(self.likelihood.gradient[position])]
        forms = [merged(self.residuals[0] * self._natural_slope)] if self.is_scalar and self.residuals else []
        return [*forms, self.chain(position)]

    def chain(self, position: int) -> sp.Expr:
        """A score as the chain rule gives it: term by term, unless one fraction is clearly shorter."""
        eta = self.link.eta[position]
        factors = [(self.partial(variable), rate) for variable, (own, rate) in self.rates.items() if own == eta]
        whole = sp.Add(*(outer * rate for outer, rate in factors))
        by_terms = sp.Add(*(term * rate for outer, rate in factors for term in sp.Add.make_args(outer)))
        shortest = min((compact(whole), merged(whole)), key=size)
        return by_terms if by_terms.is_Add and size(by_terms) < size(shortest) + _PREFERENCE - 1 else shortest

    @cached_property
    def information(self) -> sp.Expr | None:
        """The expected weight, for one predictor in an exponential family."""
        if not (self.is_scalar and self.likelihood.information and self.moments.statistic_variance):
            return None
        forms = [tidy(self._natural_slope**2 * self._converted(self.moments.statistic_variance[0][0]))]
        if self.scene.has_mean and size(forms[0]) > _LONG:  # the variance has been given, and goes by its name
            forms.append(factored(self._natural_slope**2) * self.scene.variance)
        return self.scene.simplest(self.likelihood.information[0][0], *forms, allowance=_PREFERENCE)

    @cached_property
    def score_symbols(self) -> tuple[sp.Symbol, ...]:
        return self.scene.define("score", self.likelihood.gradient)

    @cached_property
    def weights(self) -> list[sp.Expr]:
        """Minus the second derivatives, in the order of `upper_triangle`."""
        return [self._weight(a, b) for a, b in upper_triangle(len(self.link.eta))]

    def _weight(self, a: int, b: int) -> sp.Expr:
        recorded = -self.likelihood.hessian[a][b]
        if self.likelihood.is_canonical and self.information is not None:
            return self.information
        return self.scene.simplest(recorded, *self._weight_forms(a, b), allowance=_PREFERENCE)

    def _weight_forms(self, a: int, b: int) -> list[sp.Expr]:
        if self.link.acts_on == "natural parameter" and self.moments.statistic_variance:
            return [self.moments.statistic_variance[a][b]]
        if self.model.size is not None:
            plain = -self.likelihood.hessian[0][0].xreplace(dict(zip(self.link.eta, self.functions, strict=True)))
            return [plain, distributed(plain + DELTA * self.score[0]) - DELTA * self.score_symbols[0]]
        first, second = self.link.eta[a], self.link.eta[b]
        forms = [compact(-self._along(self.score[a], second))]
        terms = sp.Add.make_args(self.chain(a))
        forms.append(sp.Add(*(compact(-self._along(term, second)) for term in terms)))
        if self.information is not None:
            forms.append(self.information - self.residuals[0] * compact(self._along(self._natural_slope, first)))
        variables = {own: (variable, rate) for variable, (own, rate) in self.rates.items()}
        if first in variables and second in variables:
            (p, p_rate), (q, q_rate) = variables[first], variables[second]
            curvature = -compact(slope(self.partial(p), q))
            bend = tidy(self._along(p_rate, first) / p_rate) * self.score_symbols[a] * int(a == b)
            product = curvature * p_rate * q_rate
            whole = compact(product)
            forms += [product - bend, whole - bend]
            if self.is_binary:
                forms.append(sp.factor_terms(self.score_symbols[0] ** 2 - bend))  # since y^2 = y
            if a != b and len(self.link.eta) == 2:  # a parameter that scales the other's score
                forms += [compact(whole + self.score[c]) - self.score_symbols[c] for c in (a, b)]
        # A weight written with the score is a last resort.
        plain = min((form for form in forms if not form.has(*self.score_symbols)), key=size)
        return [form for form in forms if form == plain or size(form) + _PREFERENCE < size(plain)]

    @property
    def weight_in_predictor(self) -> sp.Expr:
        """With the terms in y apart from the others or, if one of those is negative, as a single fraction."""
        recorded = -self.likelihood.hessian[0][0]
        parts = [factored(part) for part in distributed(recorded).as_independent(self.model.y, as_Add=True)]
        is_plain = not any(self.scene.single(part).startswith("-") for part in parts)
        form = sp.Add(*parts) if is_plain else factored(recorded)
        return form if self.scene.holds(form, recorded) else recorded

    @cached_property
    def is_weight_never_negative(self) -> bool:
        """Proved from the signs of its parts, with each bounded symbol written through a positive one."""
        weight = -self.likelihood.hessian[0][0]
        if not self.is_scalar or size(weight) > _LONGEST_PROVED:
            return False
        (eta,), ((lower, upper),), support = self.link.eta, self.link.bounds, self.model.support
        if 0 in (lower, upper):
            weight = weight.xreplace({eta: sp.Dummy(positive=True) * (1 if lower == 0 else -1)})
        for symbol, domain in ({self.model.y: support} | self.model.known).items():
            if domain.kind != "points" and domain.lower.is_finite and set(domain.atoms) <= {domain.lower}:
                free = sp.Dummy(positive=True)
                scale = domain.lower if domain.lower.is_positive else 1
                above = (domain.upper - domain.lower) * free / (1 + free) if domain.upper.is_finite else scale * free
                weight = weight.xreplace({symbol: domain.lower + above})
        cases = [weight.xreplace({self.model.y: y}) for y in support.atoms] if support.kind == "points" else [weight]
        return all(map(_is_never_negative, cases))

    def working_residual(self, weight: sp.Expr) -> sp.Expr:
        """The score over a weight."""
        quotient = self.score[0] / weight
        if size(quotient) > _LONGEST_DIVIDED:
            return quotient
        return self.scene.simplest(quotient, compact(quotient), factored(quotient, is_residual))


def _is_never_negative(value: sp.Expr) -> bool:
    value = value.replace(sp.log, lambda argument: sp.expand_log(sp.log(sp.factor_terms(argument))))
    by_terms = all(factored(term).is_nonnegative for term in sp.Add.make_args(value))
    return bool(value.is_nonnegative or by_terms or sp.Mul(*sp.fraction(factored(value))).is_nonnegative)
