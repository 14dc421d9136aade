"""The figures of a document: the density, the response and variance functions, and the climb to the maximum."""

import io
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp

from glmsym.build.cache import load_solver
from glmsym.core.errors import missing_extra
from glmsym.core.numpy_form import evaluate
from glmsym.core.precise import Point, value
from glmsym.derivation import quadrature
from glmsym.derivation.probes import at_share, concrete
from glmsym.derivation.sample import Sample, draw_sample
from glmsym.render.blocks import Figure, words
from glmsym.render.maths.source import finished
from glmsym.render.scene import Scene
from glmsym.runtime.family import Array

try:
    import matplotlib
    from matplotlib.figure import Figure as Canvas
except ImportError:
    raise missing_extra("drawing figures", "plot") from None

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")
_STYLE = {
    "font.family": "STIXGeneral",
    "font.size": 10,
    "mathtext.fontset": "cm",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": matplotlib.cycler(color=_COLOURS),
    "legend.frameon": False,
    "figure.constrained_layout.wspace": 0.08,
    "text.usetex": False,
    "svg.hashsalt": "glmsym",  # so that the same figure has the same bytes
}
_SHARES = (0.2, 0.5, 0.75)
_LATER_SHARES = (0.75, 0.5, 0.85)  # a small shape or precision would give the density a pole
_CLASSES = ((0.7, 0.2, 0.1), (0.2, 0.5, 0.3), (0.1, 0.1, 0.8))
_ASCENT_STEPS = 30
_ARRIVED = 1e-10


def draw(scene: Scene, suffix: str) -> Iterator[Figure]:
    """The last two come from the verified solver, so they show what the generated code does."""
    derivation = scene.derivation
    with matplotlib.rc_context(_STYLE), np.errstate(all="ignore"):
        artist = _Artist(scene, suffix)
        if scene.model.is_univariate or scene.model.support.kind == "classes":
            yield artist.density()
        if derivation.link is not None:
            solver = load_solver(scene.model.spec, derivation.asked_link, derivation=derivation)
            sample = draw_sample(derivation)
            yield from artist.response(solver, sample)
            if derivation.glm()[1].kink is None:
                yield artist.newton(solver, sample)


class _Artist:
    def __init__(self, scene: Scene, suffix: str) -> None:
        self.scene, self.model, self.suffix = scene, scene.model, suffix

    def _figure(self, name: str, canvas: Canvas, caption: str) -> Figure:
        undated = {"Date": None} if self.suffix == "svg" else {"CreationDate": None}
        canvas.savefig(content := io.BytesIO(), format=self.suffix, metadata=undated)
        return Figure(name, words(caption), content.getvalue())

    def _values(self, point: Point) -> str:
        """Prose, so that it is not read as a definition."""
        return ", ".join(f"${self.scene.letters.of[symbol]}$ at {number:.3g}" for symbol, number in point.items())

    def density(self) -> Figure:
        model, scene = self.model, self.scene
        canvas = Canvas(figsize=(6.2, 1.9), layout="constrained")
        axes = canvas.subplots()
        known = self._rounded(model.known, {}, 0.6)
        if (scaled := scene.derivation.dispersion) and scaled.dispersion is not None:
            known[scaled.dispersion] = self._rounded(model.known, {}, 0.15)[scaled.dispersion]
        if model.support.kind == "classes":
            settings = [dict.fromkeys(model.parameters, shares) for shares in _CLASSES]
            ys = np.arange(1.0, 4.0)
            heights = [
                np.array([value(model.density, {**s, model.y: y}) for y in np.eye(3).tolist()]) for s in settings
            ]
        else:
            settings = [
                self._rounded(model.parameters, known, *pair) for pair in zip(_SHARES, _LATER_SHARES, strict=True)
            ]
            ys = self._responses([known | setting for setting in settings])
            heights = [self._heights(known | setting, ys) for setting in settings]
        for position, (setting, height) in enumerate(zip(settings, heights, strict=True)):
            label = ", ".join(f"${scene.letters.of[p]} = {_number(at)}$" for p, at in setting.items())
            if model.support.kind == "interval":
                axes.plot(ys, height, label=label)
            else:
                step = np.diff(ys).min() / 4
                axes.bar(ys + (position - 1) * step, height, step, label=label)
        if model.support.kind == "interval":  # a pole would flatten every curve
            axes.set_ylim(0, 1.05 * min(np.nanmax(heights), 1.5 * max(np.nanquantile(h, 0.99) for h in heights)))
        elif len(ys) <= 16:
            axes.set_xticks(ys)
        axes.set(xlabel=f"${scene.response}$", ylabel="density" if model.support.kind == "interval" else "probability")
        canvas.legend(loc="outside right center")
        held = f", with {self._values(known)}" if known else ""
        atoms = " The mass at single points is not drawn." * bool(
            model.support.kind == "interval" and model.support.atoms
        )
        return self._figure("density", canvas, f"The distribution at three settings of the parameters{held}.{atoms}")

    @staticmethod
    def _rounded(domains: dict[sp.Symbol, Any], given: Point, *shares: float) -> dict[sp.Symbol, Any]:
        """Values of one digit, where the domain has room for them. The last share serves all later symbols."""
        point = dict(given)
        for position, (symbol, domain) in enumerate(domains.items()):
            bounds = concrete(domain, point)
            exact = at_share(bounds, shares[min(position, len(shares) - 1)])
            short = (float(f"{round(exact, 2):.{digits}g}") for digits in (1, 2, 3))
            point[symbol] = next(
                (
                    v
                    for v in short
                    if bounds.lower < v < bounds.upper and abs(v - exact) < 0.1 * (bounds.upper - bounds.lower)
                ),
                exact,
            )
        return {symbol: point[symbol] for symbol in domains}

    def _responses(self, points: list[dict[sp.Symbol, Any]]) -> Array:
        """Values of y that cover the bulk of every distribution."""
        model, ends = self.model, []
        if model.support.kind == "points":
            return np.array(model.support.atoms, float)
        for nodes, masses in quadrature.rules(model, self.scene.derivation.log_density, points):
            order = np.argsort(nodes[model.y])
            quantiles = np.interp((0.005, 0.25, 0.75, 0.995), np.cumsum(masses[order]), nodes[model.y][order])
            reach = 3 * (quantiles[2] - quantiles[1] + (model.support.kind == "integers"))  # a heavy tail is cut short
            ends += [max(quantiles[0], quantiles[1] - reach), min(quantiles[3], quantiles[2] + reach)]
        support = concrete(model.support, points[-1])
        if model.support.kind == "integers":
            return np.arange(max(np.floor(np.nanmin(ends)), support.lower), np.ceil(np.nanmax(ends)) + 1)[:200]
        is_bounded = np.isfinite(support.upper - support.lower)
        return np.linspace(
            *((support.lower, support.upper) if is_bounded else (np.nanmin(ends), np.nanmax(ends))), 402
        )[1:-1]

    def _heights(self, point: Point, ys: Array) -> Array:
        support = concrete(self.model.support, point)
        heights = np.exp(evaluate(self.scene.derivation.log_density, {**point, self.model.y: ys}))
        return np.where((support.lower <= ys) & (ys <= support.upper), heights, 0.0)

    def response(self, solver: ModuleType, sample: Sample) -> Iterator[Figure]:
        """Along the first predictor. Nothing, if the response has no finite mean."""
        link, _ = self.scene.derivation.glm()
        centre, (lower, upper) = np.atleast_1d(sample.theta[0]), link.bounds[0]
        reach = 2 * np.abs(np.ravel(sample.theta[1])[0]) / 0.3
        first = np.linspace(max(lower, link.typical[0] - reach), min(upper, link.typical[0] + reach), 130)[8:-8]
        eta = np.column_stack([first, np.tile(centre[1:], (len(first), 1))]) if sample.theta.ndim > 1 else first
        mean = solver.mean(eta, **sample.known).reshape(len(first), -1)
        variance = solver.variance(eta, **sample.known)
        variance = np.einsum("nii->ni", variance) if variance.ndim == 3 else variance.reshape(mean.shape)
        if not np.isfinite(mean).any():
            return
        canvas = Canvas(figsize=(6.2, 2.4), layout="constrained")
        left, right = canvas.subplots(1, 2)
        letter = self.scene.letters["linear_predictor"] + "_1" * (sample.theta.ndim > 1)
        kind = "class" if self.model.support.kind in ("classes", "counts") else "entry"
        left.plot(first, mean, label=[f"{kind} {entry + 1}" for entry in range(mean.shape[1])])
        left.set(title="Response function", xlabel=f"${letter}$", ylabel="mean")
        if mean.shape[1] > 1:
            left.legend()
        rises = np.diff(mean[np.isfinite(mean[:, 0]), 0])
        is_monotone = np.all(rises > 1e-12) or np.all(rises < -1e-12)
        has_mean_axis = is_monotone and (mean.shape[1] == 1 or self.model.size is not None)
        right.plot(mean if has_mean_axis else first, variance)
        right.set(title="Variance function", xlabel="mean" if has_mean_axis else f"${letter}$", ylabel="variance")
        right.set_ylim(0, 1.1 * np.max(variance, where=np.isfinite(variance), initial=0) or 1)
        known = {symbol: sample.known[symbol.name] for symbol in self.model.known}
        held = " and the others stay fixed" * (sample.theta.ndim > 1) + (
            f", with {self._values(known)}" if known else ""
        )
        subject = self.scene.statistic() if self.model.support.kind == "classes" else self.scene.response
        yield self._figure(
            "response",
            canvas,
            f"The mean and the variance of ${subject}$ as the predictor ${letter}$ moves{held}.",
        )

    def newton(self, solver: ModuleType, sample: Sample) -> Figure:
        climb = _Climb(solver, sample)
        paths = {"Newton": climb.newton, "gradient ascent": climb.ascent()}
        top = max(climb.height(path[-1]) for path in paths.values())
        canvas = Canvas(figsize=(6.2, 2.4), layout="constrained")
        *plane, gaps = np.atleast_1d(canvas.subplots(1, 2 if sample.theta.ndim == 1 else 1))
        for name, path in paths.items():
            shortfall = np.array([top - climb.height(theta) for theta in path])
            arrived = np.argmax(np.append(shortfall, 0) < _ARRIVED)
            gaps.semilogy(np.maximum(shortfall[: arrived + 1], _ARRIVED), ".-", label=name)
        gaps.set(xlabel="iteration", ylabel="gap to the maximum")
        gaps.xaxis.get_major_locator().set_params(integer=True)
        gaps.legend()
        for axes in plane:
            self._contours(axes, climb.height, list(paths.values()))
        caption = (
            f"Newton's method beside gradient ascent with a fixed step, on {len(sample.X):,} observations drawn from "
            "the model with an intercept and one feature: "
            + "their paths over the contours of the log-likelihood, and " * len(plane)
            + "how far below its maximum each iteration leaves the log-likelihood."
        )
        return self._figure("newton", canvas, caption)

    def _contours(self, axes: Any, height: Any, paths: list[Array]) -> None:
        visited = np.concatenate(paths)
        margin = 0.25 * np.ptp(visited, axis=0).max()
        across, up = (
            np.linspace(low - margin, high + margin, 21)
            for low, high in zip(visited.min(0), visited.max(0), strict=True)
        )
        surface = np.array([[height(np.array([a, b])) for a in across] for b in up])
        drops = (height(paths[0][-1]) - height(paths[0][0])) * np.linspace(1.4, 0.2, 7) ** 2
        if drops[0] > 0:
            axes.contour(
                across, up, surface, height(paths[0][-1]) - drops, colors="0.8", linewidths=0.7, linestyles="solid"
            )
        for path in paths:
            axes.plot(*path.T, ".-")
        theta = finished(self.scene.letters["coefficients"])
        axes.set(xlabel=f"intercept ${theta}_1$", ylabel=f"slope ${theta}_2$")


class _Climb:
    """Both methods start from the model that ignores the feature. That is not centred, as real features seldom are."""

    def __init__(self, solver: ModuleType, sample: Sample) -> None:
        self.solver, self.sample, self.X = solver, sample, sample.X + np.array([0.0, 1.0])
        start = np.stack([sample.theta[0], 0 * sample.theta[1]])
        fit = solver.fit(self.X, sample.y, offset=sample.offset, start=start, trace=True, **sample.known)
        self.newton = np.asarray(fit.trace.coef)
        self.rate = float(np.linalg.eigvalsh(fit.covariance)[0])  # one over the sharpest curvature at the maximum

    def _rows(self, function: str, theta: Array) -> Array:
        eta = self.X @ theta + self.sample.offset
        return np.asarray(getattr(self.solver, function)(self.sample.y, eta, **self.sample.known))

    def height(self, theta: Array) -> float:
        return float(np.nan_to_num(self._rows("log_likelihood", theta).sum(), nan=-np.inf, neginf=-np.inf))

    def ascent(self) -> Array:
        """With the longest step, found by halving, at which the first one goes uphill."""
        path = [self.newton[0]]
        slope, rates = self.X.T @ self._rows("gradient", path[0]), self.rate / 2.0 ** np.arange(20)
        rate = next((rate for rate in rates if self.height(path[0] + rate * slope) > self.height(path[0])), 0)
        for _ in range(_ASCENT_STEPS):
            path.append(path[-1] + rate * self.X.T @ self._rows("gradient", path[-1]))
        return np.array(path)


def _number(at: Any) -> str:
    return f"({', '.join(map(_number, at))})" if np.ndim(at) else f"{at:.3g}"
