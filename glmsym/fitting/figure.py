"""The diagnostic figure: the four panels that R draws for a model."""

import io
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmsym.core.errors import missing_extra
from glmsym.fitting.blocks import Block
from glmsym.fitting.partitions import Partitions
from glmsym.fitting.residuals import Estimate, fitted, leverage, residuals

try:
    from matplotlib.figure import Figure
except ImportError:
    raise missing_extra("the diagnostic figure", "plot") from None

_MOST_ROWS = 5000


class Diagnostics(Figure):
    """Jupyter shows it without pyplot, which would keep it alive and could open windows."""

    def as_bytes(self, format: str) -> bytes:
        self.savefig(picture := io.BytesIO(), format=format)
        return picture.getvalue()

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png")


def diagnostics(title: str, estimate: Estimate, blocks: Partitions[Block], rows: int) -> Diagnostics:
    points = pd.concat(blocks.map(partial(_points, estimate, _MOST_ROWS / rows)))
    figure = Diagnostics(figsize=(9, 7), layout="constrained")
    note = f" (a sample of {rows:,} rows, with the most influential)" * (rows > _MOST_ROWS)
    figure.suptitle(title[:90] + note, parse_math=False)
    fit_axes, quantile_axes, scale_axes, leverage_axes = figure.subplots(2, 2).flat
    typical = points[points["sampled"]]
    style = {"s": 12, "alpha": 0.5, "linewidths": 0}

    fit_axes.scatter(points["fitted"], points["pearson"], **style)
    fit_axes.axhline(0, color="grey", linewidth=0.8)
    _trend(fit_axes, typical["fitted"], typical["pearson"])
    fit_axes.set(title="Residuals against fit", xlabel="Fitted mean", ylabel="Standardised Pearson residual")

    sizes = np.sort(typical["deviance"].abs().dropna())
    expected = special.ndtri((1 + (np.arange(len(sizes)) + 0.5) / len(sizes)) / 2)
    quantile_axes.scatter(expected, sizes, **style)
    quantile_axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    quantile_axes.set(title="Half-normal plot", xlabel="Half-normal quantile", ylabel="|Standardised residual|")

    scale_axes.scatter(points["fitted"], np.sqrt(points["pearson"].abs()), **style)
    _trend(scale_axes, typical["fitted"], np.sqrt(typical["pearson"].abs()))
    scale_axes.set(title="Spread against fit", xlabel="Fitted mean", ylabel="√|Standardised Pearson residual|")

    leverage_axes.scatter(points["leverage"], points["pearson"], **style)
    leverage_axes.axhline(0, color="grey", linewidth=0.8)
    for label, point in points.nlargest(3, "cook").iterrows():
        at = (point["leverage"], point["pearson"])
        leverage_axes.annotate(str(label), at, (3, 3), textcoords="offset points", fontsize=8, parse_math=False)
    leverage_axes.set(title="Most influential rows", xlabel="Leverage", ylabel="Standardised Pearson residual")
    return figure


@np.errstate(all="ignore")
def _points(estimate: Estimate, share: float, block: Block) -> pd.DataFrame:
    """One point for each row, or for each entry of a response of several columns or classes."""
    hat, mean = leverage(estimate, block), fitted(estimate, block)
    width = mean.shape[1] if mean.ndim == 2 else 1
    scale = np.sqrt(block.dispersion(estimate.dispersion) * block.prior_weights * (1 - hat / len(estimate.coef)))
    pearson = (residuals("pearson", estimate, block).T / scale).T.ravel()
    deviance = residuals("deviance", estimate, block) / scale if block.model.has_one_predictor else pearson
    if not np.isfinite(pearson).any():  # the family has no variance, and perhaps no mean
        pearson, mean = deviance, block.eta(estimate.coef).reshape(len(block), -1)[:, 0]
    hat = np.repeat(hat, width)
    columns = {"fitted": mean.ravel(), "pearson": pearson, "deviance": deviance, "leverage": hat}
    points = pd.DataFrame(columns | {"cook": pearson**2 * hat / (1 - hat)}, block.source.rows.repeat(width))
    points["sampled"] = np.random.default_rng(block.source.number).random(len(points)) < share
    influential = points["cook"].rank(ascending=False, method="first") <= 20
    return points[(points["sampled"] | influential) & np.isfinite(pearson)]


def _trend(axes: Any, x: pd.Series, y: pd.Series) -> None:
    """Averages over bins of equal count."""
    bins = np.array_split(np.argsort(x.to_numpy()), np.clip(len(x) // 15, 1, 15))
    axes.plot([x.iloc[rows].mean() for rows in bins], [y.iloc[rows].mean() for rows in bins], color="firebrick")
