"""The optimiser beside cvxpy, and the simulator beside Qlib's backtest.

Run it in an environment with Factorglass and benchmarks/requirements/portfolios.txt.
"""

import logging
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import polars as pl

from benchmarks.harness import arguments, compare
from factorglass.arrays import Floats
from factorglass.market.limits import locked
from factorglass.market.market import Market
from factorglass.portfolio import Strategy, backtest
from factorglass.portfolio.optimiser import solve
from factorglass.portfolio.problem import Problem

TOP_50 = Strategy(kind="top", top=50, capital=1e8)
CAPS: dict[str, dict[str, Any]] = {
    "squared weights capped at 1/250": {"max_squared_weight": 1 / 250},
    "deviation capped at 1%": {"max_deviation": 0.01},
    "deviation capped at 1%, turnover at 20%": {"max_deviation": 0.01, "max_turnover": 0.2},
}


def enhancement(stocks: int) -> Problem:
    """30 sectors and size to match, against a value-weighted index of the largest tenth."""
    random = np.random.default_rng(0)
    size, sectors = random.normal(size=stocks), random.integers(0, 30, stocks)
    index = np.exp(size) * (size > np.quantile(size, 0.9))
    index /= index.sum()
    return Problem(
        scores=random.normal(size=stocks) - 0.3 * size,
        sectors=sectors,
        sector_targets=np.bincount(sectors, index),
        styles=size[None],
        style_targets=size[None] @ index,
        low=np.zeros(stocks),
        high=np.ones(stocks),
        benchmark=index,
        centre=index,
        held=index,
    )


def cvxpy_solver(problem: Problem) -> Callable[[], float]:
    """A model whose scores are a parameter, so that cvxpy compiles it only on the first call."""
    weights, scores = cp.Variable(len(problem.scores)), cp.Parameter(len(problem.scores))
    low, high = problem.bounds
    constraints = [problem.exposures @ weights == problem.targets, weights >= low]
    if problem.max_deviation is not None:
        constraints.append(weights <= high)
    if problem.max_squared_weight is not None:
        constraints.append(cp.norm(weights - problem.centre) <= np.sqrt(problem.max_squared_weight))
    if problem.max_turnover is not None:
        held = np.flatnonzero(problem.held)
        constraints.append(cp.sum(cp.pos(problem.held[held] - weights[held])) <= problem.max_turnover)
    model = cp.Problem(cp.Maximize(scores @ weights), constraints)
    scores.value = problem.scores
    return lambda: model.solve(solver=cp.CLARABEL)


def optimisers(problem: Problem, title: str, repeats: int) -> None:
    weights, compiled = solve(problem), cvxpy_solver(problem)
    assert weights is not None and abs(problem.scores @ weights - compiled()) < 1e-5
    contenders: dict[str, Callable[[], object]] = {
        "Factorglass": lambda: solve(replace(problem)),  # A copy has nothing cached.
        "cvxpy with Clarabel": lambda: cvxpy_solver(problem)(),
        "cvxpy with Clarabel, compiled once": compiled,
    }
    compare(f"Index enhancement, {len(problem.scores):,} stocks, {title}", contenders, repeats)


def write_for_qlib(market: Market, folder: Path) -> None:
    """Qlib's layout: a file per stock and field, of float32 adjusted values after the calendar offset."""
    factor, (down, up) = market.adj_factor, locked(market)
    fields = {
        "close": market.bar("close") * factor,
        "vwap": market.vwap * factor,
        "volume": market.bar("volume") / factor,
        "factor": factor,
        "change": market.returns,
        "down": down,
        "up": up,
    }
    for name in ("calendars", "instruments", "features"):
        (folder / name).mkdir()
    (folder / "calendars" / "day.txt").write_text("\n".join(map(str, market.dates)))
    listing = []
    for column, code in enumerate(market.codes):
        first = int(market.traded[:, column].argmax())
        listing.append(f"{code}\t{market.dates[first]}\t{market.dates[-1]}")
        (stock := folder / "features" / code.lower()).mkdir()
        for name, values in fields.items():
            np.append(first, values[first:, column]).astype("<f4").tofile(stock / f"{name}.day.bin")
    (folder / "instruments" / "all.txt").write_text("\n".join(listing))


def qlib_runners(scores: pl.DataFrame, days: list[str], folder: Path) -> dict[str, Callable[[], Floats]]:
    """The same rules in Qlib: equal weights each day, VWAP, locked limits, lots, the volume cap and costs."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    import qlib
    from qlib.backtest import backtest as qlib_backtest
    from qlib.backtest import get_exchange
    from qlib.contrib.strategy import WeightStrategyBase

    class Top(WeightStrategyBase):
        def generate_target_weight_position(self, score: Any, current: Any, **_: Any) -> dict[str, float]:
            held = current.get_stock_weight_dict(only_stock=False)
            suspended = {code: weight for code, weight in held.items() if code not in score.index}
            best = score.nlargest(TOP_50.top).index
            return suspended | dict.fromkeys(best, (1 - sum(suspended.values())) / len(best))

    qlib.init(
        provider_uri=str(folder), expression_cache=None, dataset_cache=None, logging_level=logging.ERROR
    )
    signal = scores.select(datetime="date", instrument="code", score="score").to_pandas()
    signal = signal.set_index(["datetime", "instrument"]).sort_index()["score"]
    period = {"start_time": days[0], "end_time": days[-1]}
    rules = {
        "start_time": str(scores["date"].min()),  # The first orders are sized at the day before's close.
        "end_time": days[-1],
        "deal_price": "vwap",
        "limit_threshold": ("$up", "$down"),
        "volume_threshold": ("current", f"{TOP_50.max_volume_share} * $volume"),
        "open_cost": TOP_50.commission,
        "close_cost": TOP_50.commission + 0.001,
        "min_cost": 0,
    }
    executor = {
        "class": "SimulatorExecutor",
        "module_path": "qlib.backtest.executor",
        "kwargs": {"time_per_step": "day", "generate_portfolio_metrics": True},
    }

    def run(exchange: dict[str, Any]) -> Floats:
        metrics, _ = qlib_backtest(
            **period,
            strategy=Top(signal=signal, risk_degree=1.0),
            executor=executor,
            benchmark=scores["code"][0],
            account=TOP_50.capital,
            exchange_kwargs=exchange,
        )
        report = metrics["1day"][0]
        return (report["return"] - report["cost"]).to_numpy()

    loaded = get_exchange(**rules)
    return {"Qlib": lambda: run(rules), "Qlib, bars already loaded": lambda: run({"exchange": loaded})}


def simulators(data: Path, start: date, end: date, repeats: int) -> None:
    years = [data / "bars" / f"{year}.parquet" for year in range(start.year - 1, end.year + 1)]
    inputs = {"bars": pl.scan_parquet(years), "stocks": pl.scan_parquet(data / "stocks.parquet")}
    market = Market(inputs, date(start.year - 1, 12, 1), end)
    reversal = -(pl.col("close") / pl.col("pre_close")).log().rolling_sum(20, min_samples=1).over("code")
    # Qlib needs a day in its calendar after the last one that it trades.
    scored = pl.col("date").is_between(start, market.dates[-3].item())
    scores = inputs["bars"].sort("date").select("date", "code", score=reversal).filter(scored).collect()

    def ours() -> pl.DataFrame:
        return backtest(scores, inputs, TOP_50).tables["returns"]

    returns = ours()
    with tempfile.TemporaryDirectory() as folder:
        write_for_qlib(market, Path(folder))
        peers = qlib_runners(scores, returns["date"].cast(pl.String).to_list(), Path(folder))
        # Close, not equal: Qlib trades a locked stock in neither direction, and gives scarce cash to
        # whole orders in a shuffled queue.
        gaps = returns["return"].to_numpy() - peers["Qlib, bars already loaded"]()
        print(f"\nMean gap between the daily returns: {np.abs(gaps).mean():.5f}")
        assert np.abs(gaps).mean() < 1e-3
        title = f"Top 50 of {len(market.codes):,} stocks, rebalanced on each of {returns.height} days"
        compare(title, {"Factorglass": ours, **peers}, repeats, warm_up=False)


def main() -> None:
    parser = arguments(__doc__, repeats=3)
    parser.add_argument("--only", choices=["optimiser", "simulator"])
    parser.add_argument("--stocks", type=int, default=3000, help="size of the optimiser's problem")
    parser.add_argument("--start", type=date.fromisoformat, default=date(2016, 1, 1))
    parser.add_argument("--end", type=date.fromisoformat, default=date(2017, 12, 31))
    options = parser.parse_args()
    if options.only != "simulator":
        for title, caps in CAPS.items():
            optimisers(replace(enhancement(options.stocks), **caps), title, 5 * options.repeats)
    if options.only != "optimiser":
        simulators(options.data / "ashare", options.start, options.end, options.repeats)


if __name__ == "__main__":
    main()
