"""Every explanation of one model on one date."""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from factorglass import explain
from factorglass.arrays import Floats, Ints
from factorglass.errors import SettingsError, nearest
from factorglass.explain.readings import Shape, order_by_similarity, shape_of
from factorglass.figures.frames import factor_columns, factor_matrix, side_by_side
from factorglass.figures.shap_plots import spaced
from factorglass.fitting.explanation_tables import fit_importances
from factorglass.fitting.forecasts import published_fits, published_model, published_shap
from factorglass.fitting.settings import SECTOR
from factorglass.models.model import Blend, Model
from factorglass.models.sample import Sample
from factorglass.trees.predictor import Predictor

if TYPE_CHECKING:
    from factorglass.explain.local import LocalFit
    from factorglass.explain.structure import TreeNode
    from factorglass.explain.surrogate import Surrogate
    from factorglass.inspection.study import Study

# What a model is run many times on: evenly spaced stocks, since more would barely move a mean.
SAMPLED_STOCKS = 256
_SURFACE_POINTS = 10


class _Runnable(NamedTuple):
    model: Model
    predictor: Predictor
    """The model, with its sector effects as one more column."""
    inputs: pl.DataFrame


class ExplainedDate:
    """`values` (stocks, factors) are the SHAP values; with `base`, a row sums to that stock's `margin`."""

    def __init__(self, study: Study, day: date, model: str, hindsight: bool) -> None:
        self.study, self.day, self.model, self.hindsight = study, day, model, hindsight
        rows = published_shap(study, day, model, hindsight=hindsight)
        self.codes: list[str] = rows["code"].to_list()
        self.factors = factor_columns(rows)
        self.values: Floats = rows.select(self.factors).to_numpy().astype(np.float64)
        self.base = float(rows["base"][0])
        self.margin: Floats = self.base + self.values.sum(axis=1)
        self.output = study.output(model, self.margin)
        """The published score or, in hindsight, fitted value."""
        self.unit, self.output_unit = study.unit(model), study.output_unit(model)
        self.subject = "hindsight fit" if hindsight else "forecast"

    @cached_property
    def features(self) -> Floats:
        """(stocks, factors), as the model read them. NaN at gaps, and for `sector`."""
        return factor_matrix(self.study.table("features", [self.day]).collect(), self.factors)

    @cached_property
    def stocks(self) -> pl.DataFrame:
        """`Study.outcomes`, with each stock's `name` and the `output` that is explained."""
        names = pl.Series("name", [self.study.stock_names.get(code) for code in self.codes], pl.String)
        return self.study.outcomes([self.day], self.model).with_columns(names, output=self.output)

    @cached_property
    def leading(self) -> list[str]:
        """The factors by mean absolute SHAP value, largest first."""
        return [self.factors[at] for at in np.argsort(-np.abs(self.values).mean(axis=0), kind="stable")]

    def row(self, stock: str) -> int:
        """The position of a stock, given by any spelling of its code or by its name."""
        return self.codes.index(self.study.find_stock(stock, self.codes, self.day))

    def column(self, factor: str) -> int:
        if factor not in self.factors:
            raise SettingsError(
                f"There is no factor {factor!r} on {self.day}. {nearest(factor, self.factors)}"
            )
        return self.factors.index(factor)

    def table(self) -> pl.DataFrame:
        """code, name, industry, base and a column of SHAP values for each factor."""
        head = self.stocks.select("code", "name", industry="sector", base=self.base)
        return side_by_side(head, pl.DataFrame(self.values, self.factors, orient="row"))

    def contributions(self, stock: str) -> pl.DataFrame:
        """factor, family, description, exposure (raw), feature (as read) and contribution; largest first."""
        row = self.row(stock)
        raw = self.study.table("exposures", [self.day]).filter(code=self.codes[row]).collect()
        return (
            self._described()
            .with_columns(
                exposure=factor_matrix(raw, self.factors)[0],
                feature=self.features[row],
                contribution=self.values[row],
            )
            .fill_nan(None)
            .sort(pl.col("contribution").abs(), descending=True, maintain_order=True)
        )

    def importances(self) -> pl.DataFrame:
        """Each factor's `shap`, `shape`, and where the model has them `permutation`, `gain` and `splits`."""
        fits = published_fits(self.study, self.day, hindsight=self.hindsight)
        rows = self._described().with_columns(
            shap=np.abs(self.values).mean(axis=0),
            shape=pl.Series([None if name == SECTOR else self.shape(name).kind for name in self.factors]),
        )
        order = [(*fits[0].features, SECTOR).index(name) for name in self.factors]
        measured = {method: value[order] for method, value in fit_importances(fits, self.model).items()}
        return rows.with_columns(**measured).sort("shap", descending=True, maintain_order=True)

    def shape(self, factor: str) -> Shape:
        column = self.column(factor)
        return shape_of(self.values[:, column], self.features[:, column])

    def order(self, by: str, most: int | None = None) -> Ints:
        """Up to `most` evenly spaced stocks' positions, ordered by `prediction`, `similarity` or a factor."""
        ranked = np.argsort(-self.margin, kind="stable")
        rows = ranked[spaced(len(ranked), most or len(ranked))]
        if by == "prediction":
            return rows
        if by == "similarity":
            return rows[order_by_similarity(self.values[rows])]
        return rows[np.argsort(self.features[rows, self.column(by)], kind="stable")]

    @cached_property
    def numeric(self) -> list[str]:
        """`leading`, less `sector` and any factor that no stock has."""
        return [name for name in self.leading if np.isfinite(self.features[:, self.column(name)]).any()]

    @property
    def can_run(self) -> bool:
        """Whether the methods below, which run the model on other inputs, can be used."""
        return isinstance(self._published[0], Model)

    @property
    def n_trees(self) -> int:
        trees = self._runnable.predictor.trees
        return trees.n_trees if trees else 0

    def partial_dependence(self, factor: str, stock: str | None = None) -> tuple[Floats, Floats]:
        """The grid, and the ICE curves (stocks, grid) of every stock or of one."""
        _, predictor, inputs = self._runnable
        grid = self._grid(factor)
        rows = inputs if stock is None else inputs[self.row(stock)]
        return grid, explain.partial_dependence(predictor, rows, factor, grid)

    def partial_dependence_2d(self, first: str, second: str) -> tuple[Floats, Floats, Floats]:
        """Both grids, and the mean output (first, second) of the sampled stocks."""
        grids = self._grid(first, _SURFACE_POINTS), self._grid(second, _SURFACE_POINTS)
        predictor = self._runnable.predictor
        return *grids, explain.partial_dependence_2d(predictor, self._sampled, (first, second), grids)

    def strongest_interaction(self, factor: str) -> str | None:
        """The factor that interacts most with this one among the sampled stocks, if any does."""
        self.column(factor)
        found = explain.strongest_interaction(self._runnable.predictor, self._sampled, factor)
        return found if found is None or found in self.factors else SECTOR

    def interactions(self, stock: str | None = None) -> Floats:
        """SHAP interaction values (stocks, factors, factors), of the sampled stocks or of one."""
        model, predictor, inputs = self._runnable
        rows = inputs[spaced(len(inputs), SAMPLED_STOCKS // 4)] if stock is None else inputs[self.row(stock)]
        values = explain.shap_interaction_values(predictor, rows)
        whole = replace(model, predictor=predictor, dummies=(*model.dummies, SECTOR))
        folded = whole.by_factor(whole.by_factor(values).swapaxes(1, 2))
        return folded[:, : len(self.factors), : len(self.factors)]

    def lime(self, stock: str) -> LocalFit:
        """The stock keeps its sector in every sample."""
        (_, predictor, inputs), row = self._runnable, self.row(stock)
        sectors = [name for name in inputs.columns if name == SECTOR or name not in self.factors]
        held = inputs.with_columns(pl.nth(inputs.columns.index(name)).get(row) for name in sectors)
        return explain.lime(predictor, held, row)

    def surrogate(self, depth: int = 3) -> Surrogate:
        return explain.surrogate_tree(self._runnable.predictor, self._runnable.inputs, depth)

    def tree(self, index: int = 0) -> list[TreeNode]:
        """In a mean of several fits, trees run from the oldest fit's on, scaled by each fit's share."""
        _, predictor, inputs = self._runnable
        return explain.tree_structure(predictor, index, feature_names=inputs.columns)

    def sectors(self, *levels: str) -> pl.DataFrame:
        """By `sector`, or by it and `level2`: the number of stocks, and their mean output and return."""
        means = pl.col("output", "realised").mean()
        keys = levels or ("sector",)
        return self.stocks.group_by(keys).agg(means, stocks=pl.len()).sort(keys)

    def _described(self) -> pl.DataFrame:
        return self.study.glossary.described(pl.DataFrame({"factor": self.factors}))

    def _grid(self, factor: str, points: int = 20) -> Floats:
        self.column(factor)
        return explain.default_grid(self._runnable.predictor, self._runnable.inputs, factor, points)

    @property
    def _sampled(self) -> pl.DataFrame:
        return self._runnable.inputs[spaced(len(self.codes), SAMPLED_STOCKS)]

    @cached_property
    def _published(self) -> tuple[Model | Blend, pl.DataFrame, Sample]:
        return published_model(self.study, self.day, self.model, hindsight=self.hindsight)

    @cached_property
    def _runnable(self) -> _Runnable:
        model, _, sample = self._published
        if isinstance(model, Blend):
            raise SettingsError(
                f"The members of {self.model!r} read different inputs, since one's are decorrelated. "
                "Only SHAP values and importances explain it; choose a member for the rest."
            )
        width = model.predictor.n_features
        wider = model.predictor.widened(np.arange(width), width + 1)
        predictor = replace(wider, coefficients=np.append(model.predictor.coefficients, 1.0))
        matrix = np.column_stack([model.matrix(sample), model.effects.of(sample).astype(np.float32)])
        names = [*sample.features, *(f"{SECTOR} {name.partition(':')[2]}" for name in model.dummies), SECTOR]
        return _Runnable(model, predictor, pl.DataFrame(matrix, names, orient="row"))
