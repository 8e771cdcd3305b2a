"""The public functions to time. A case loads its arguments and returns the call."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import factorglass as fg

if TYPE_CHECKING:
    from benchmarks.sizes.data import Data

Call = Callable[[], object]
FORMULAS = [
    *("ts_corr(high,low,20)", "-rank(delta(close,5)/close)", "ts_stddev(return1,5)/ts_stddev(return1,60)"),
    *("ts_rank(volume,10)", "ts_sum(turn,10)"),
]


@dataclass(frozen=True)
class Function:
    given: str
    prepare: Callable[["Data"], Call]
    floor: str | None = None
    after: str | None = None
    """The command whose store it reads."""


def _explainer(name: str, *more: Any, dates: int | None = None, labelled: bool = False) -> Function:
    def prepare(data: "Data") -> Call:
        X, y = data.matrix(dates)
        return partial(getattr(fg.explain, name), data.model, X, *[y] * labelled, *more)

    if dates:
        return Function("one date", prepare)
    return Function("the panel", prepare, "XGBoost predicts once")


def _band(data: "Data") -> Call:
    return partial(fg.explain.dependence_band, fg.explain.partial_dependence(data.model, data.matrix()[0], 0))


def _correlation(name: str, floor: str | None = None) -> Function:
    return Function(
        "the panel", lambda d: partial(getattr(fg.evaluation, name), d.panel, d.factors, "label"), floor
    )


def _evaluator(name: str, signals: int | None = 10) -> Function:
    return Function(
        f"the panel, {signals} signals" if signals else "the panel",
        lambda d: partial(getattr(fg.evaluation, name), d.panel, d.factors[:signals]),
    )


def _summarise(data: "Data") -> Call:
    tables = fg.evaluation.evaluate_dates(data.panel, data.factors[:10])
    return partial(fg.evaluation.summarise, tables, overlap=1, periods_per_year=12)


def _diagnostics(data: "Data") -> Call:
    from factorglass.factors.analyst_diagnostics import analyst_diagnostics

    return partial(analyst_diagnostics, data.panel, data.factors)


def _factors(data: "Data") -> Call:
    import numpy as np

    from factorglass.factors.catalogue import choose_factors
    from factorglass.factors.compute import compute_factors
    from factorglass.market.market import Market

    def call() -> object:
        market = Market(data.tables)
        factors, _ = choose_factors(["wp.*"], market.columns)
        return compute_factors(factors, market, np.arange(len(market.dates))[-data.size.scored :])

    return call


def _selectors(data: "Data") -> Call:
    from factorglass.selection.selectors import candidates
    from factorglass.selection.settings import RULES, Selector

    X, y = data.matrix()
    return lambda: [candidates(Selector(method), X, 1.0 * (y > 0), classes=True, seed=0) for method in RULES]


def _mine(data: "Data") -> Call:
    mine, settings = fg.mining.mine, fg.mining.MiningSettings(population=50, generations=2, rounds=2)
    return lambda: mine(fg.mining.mining_market(data.tables, data.days[-1], settings), settings)


def _backtest(data: "Data", **settings: Any) -> Callable[[], Any]:
    return partial(fg.portfolio.backtest, data.scores, data.tables, fg.portfolio.Strategy(**settings))


def _summary(data: "Data") -> Call:
    return partial(fg.portfolio.summary, _backtest(data, kind="top", rebalance_days=20)().tables["returns"])


def _attribute(data: "Data") -> Call:
    import polars as pl

    weights = data.panel.select("date", "code", weight=1 / data.size.stocks)
    shap = data.panel.select("date", "code", pl.col(data.factors).cast(pl.Float32), model=pl.lit("m"), base=0)
    return partial(fg.portfolio.attribute, weights, shap)


def _inspect(data: "Data") -> Call:
    from factorglass.inspection import open_study

    def call() -> object:
        study = open_study(data.store, "daily")
        explained = study.explain(study.forecast_dates[-1], "xgboost")
        code, factor = explained.codes[0], explained.numeric[0]
        found = explained.contributions(code), explained.importances(), explained.lime(code)
        return found, explained.partial_dependence(factor)

    return call


def _simulation(name: str, arguments: Callable[["Data"], dict[str, int]]) -> Function:
    return Function(
        "the size", lambda d: partial(getattr(fg.simulation, name), stocks=d.size.stocks, **arguments(d))
    )


_ON_ONE_DATE: dict[str, tuple[Any, ...]] = {
    "shap_interaction_values": (),
    "strongest_interaction": (0,),
    "partial_dependence_2d": ((0, 1),),
    "default_grid": (0,),
    "surrogate_tree": (),
    "lime": (0,),
    "factor_shapes": (),
    "signed_contributions": (),
    "similarity_order": (),
}
_ONE_TABLE = (
    *("neutralised_ic", "auc_and_accuracy", "ic_by_group", "signal_decay"),
    *("predicted_against_realised", "layer_returns"),
)
FUNCTIONS: dict[str, Function] = {
    "open.table": Function(
        "`shap` of the daily study",
        lambda d: lambda: fg.open(d.store).table("daily", "shap").collect(),
        "Polars reads those files",
        "run daily",
    ),
    "inspection.open_study": Function("one date, four explanations", _inspect, after="run daily"),
    "readers.read_inputs": Function(
        "the files", lambda d: partial(fg.readers.read_inputs, d.files), "Polars reads the files"
    ),
    "explain.shap_values": _explainer("shap_values"),
    "explain.permutation_importance": _explainer("permutation_importance", labelled=True),
    "explain.partial_dependence": _explainer("partial_dependence", 0),
    "explain.dependence_band": Function("the panel's curves", _band),
    "explain.importances": _explainer("importances", dates=1, labelled=True),
    **{f"explain.{name}": _explainer(name, *more, dates=1) for name, more in _ON_ONE_DATE.items()},
    "explain.tree_structure": Function("one tree", lambda d: partial(fg.explain.tree_structure, d.model)),
    "formulas.compute": Function(
        "the bars, five formulas", lambda d: partial(fg.formulas.compute, FORMULAS, d.bars)
    ),
    "formulas.as_factor": Function("one formula", lambda _: partial(fg.formulas.as_factor, "f", FORMULAS[2])),
    "factors.compute_factors": Function("`wp.*` on the scored days", _factors),
    "factors.analyst_diagnostics": Function("the panel", _diagnostics),
    "evaluation.rank_ic": _correlation("rank_ic", "Polars' Spearman correlation"),
    "evaluation.ic": _correlation("ic"),
    "evaluation.evaluate_dates": _evaluator("evaluate_dates", None),
    **{f"evaluation.{name}": _evaluator(name) for name in _ONE_TABLE},
    "evaluation.summarise": Function("10 signals' tables", _summarise),
    "selection.candidates": Function("the panel, all eight methods", _selectors),
    "mining.mine": Function("two rounds of two generations of 50", _mine),
    "portfolio.backtest, daily": Function(
        "the bars, long", lambda d: _backtest(d, kind="long", max_squared_weight=12 / d.size.stocks)
    ),
    "portfolio.backtest, monthly": Function(
        "the bars, CSI 300",
        lambda d: _backtest(d, kind="csi300", max_deviation=0.02, max_squared_weight=None, rebalance_days=20),
    ),
    "portfolio.summary": Function("a return for each day", _summary),
    "portfolio.attribute": Function("the panel", _attribute),
    "simulation.simulate_market": _simulation("simulate_market", lambda d: {"days": len(d.days)}),
    "simulation.simulate_exposures": _simulation(
        "simulate_exposures", lambda d: {"months": 12 * d.size.years, "factors": d.size.factors}
    ),
}
