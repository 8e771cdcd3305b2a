"""The backtest: at each close decide, and on each following day trade."""

from datetime import date

import numpy as np
import polars as pl

from factorglass.arrays import Days, Floats
from factorglass.errors import InputError
from factorglass.market.calendar import distinct_days
from factorglass.market.market import Market
from factorglass.market.tables import Inputs
from factorglass.portfolio.benchmark import Benchmark, Index, Replica, published_returns
from factorglass.portfolio.construction import Candidates, optimised_weights, top_weights
from factorglass.portfolio.ledger import trading_tables
from factorglass.portfolio.rebalances import Rebalance, rebalance_tables
from factorglass.portfolio.results import Backtest
from factorglass.portfolio.returns import returns_table
from factorglass.portfolio.risk import RiskModel
from factorglass.portfolio.schedule import Schedule, make_schedule, usable_scores
from factorglass.portfolio.simulator import Account, Day
from factorglass.portfolio.strategy import Strategy

_LONGEST_HOLIDAY = np.timedelta64(30, "D")
_CENTURY = 25_000


def backtest(
    scores: pl.DataFrame,
    inputs: Inputs,
    strategy: Strategy,
    *,
    styles: pl.DataFrame | pl.LazyFrame | None = None,
) -> Backtest:
    """Trade one model's `scores` (date, code, score). A score dated t is acted on the next trading day.

    `styles` (date, code, one column per style) holds the strategy's styles other than size; it defaults
    to the inputs' `exposures`. Null and NaN scores count as absent.
    """
    scores = usable_scores(scores)
    days = distinct_days(scores)
    index = (
        Index(inputs, strategy.index_code, days[0].item(), days[-1].item()) if strategy.index_code else None
    )
    market = Market(inputs, *_span(days, index, strategy))
    schedule = make_schedule(scores, market, strategy)
    frame = inputs.get("exposures") if styles is None else styles
    risk = RiskModel(market, schedule, strategy.styles, None if frame is None else frame.lazy())
    manager = _Manager(Account(market, strategy), schedule, risk, index)
    rebalances, traded, replica = manager.run()
    tables = rebalance_tables(rebalances, market) | trading_tables(traded, market)
    published = published_returns(market, strategy.index_code)
    tables["returns"] = returns_table(traded, np.array(replica), published, market, strategy)
    return Backtest(strategy, tables, tuple(risk.notes))


def _span(days: Days, index: Index | None, strategy: Strategy) -> tuple[date, date]:
    """Dates that enclose the first snapshot, every score and the period after the last."""
    first = days[0] if index is None else min(days[0], index.days[0])
    period = np.diff(days).astype(np.int64).max(initial=min(strategy.rebalance_days, _CENTURY))
    return (first - _LONGEST_HOLIDAY).item(), (
        days[-1] + np.timedelta64(2 * period, "D") + _LONGEST_HOLIDAY
    ).item()


class _Manager:
    def __init__(self, account: Account, schedule: Schedule, risk: RiskModel, index: Index | None) -> None:
        self.account, self.schedule, self.risk, self.index = account, schedule, risk, index
        self.market, self.strategy = account.market, account.strategy

    def run(self) -> tuple[list[Rebalance], list[Day], list[float]]:
        """The rebalances, the days from the first order on, and the benchmark replica's return on each."""
        due = {int(row): position for position, row in enumerate(self.schedule.rows)}
        replica = Replica(self.market, self.account.delisted, self.strategy.delisting_recovery)
        rebalances: list[Rebalance] = []
        days: list[Day] = []
        returns: list[float] = []
        for row in range(min(due), self.schedule.last_row + 1):
            targets, benchmark = None, None
            if row in due:
                rebalances.append(self._decide(due[row]))
                targets, benchmark = self._targets(rebalances[-1]), rebalances[-1].benchmark
            if row < self.schedule.last_row and (days or targets is not None):
                days.append(self.account.trade(row + 1, targets))
                returns.append(replica.advance(row + 1, benchmark))
                if self.account.value <= 0:
                    break
        if self.index is not None and all(rebalance.benchmark is None for rebalance in rebalances):
            raise InputError(f"No member of {self.index.code} has a bar on any scored date.")
        return rebalances, days, returns

    def _targets(self, rebalance: Rebalance) -> Floats | None:
        if rebalance.weights is None:
            return None
        targets = np.zeros(len(self.market.codes))
        targets[rebalance.stocks] = rebalance.weights
        return targets

    def _decide(self, position: int) -> Rebalance:
        day, row = self.schedule.dates[position], int(self.schedule.rows[position])
        scores, trading = self.schedule.scores[position], self.market.traded[row]
        choosable = trading & ~np.isnan(scores)
        if not choosable.any():
            return Rebalance(day, "no scores")
        if self.index is None:
            benchmark: Benchmark | None = Benchmark(
                choosable * (not self.strategy.on_paper) / choosable.sum()
            )
        else:
            benchmark = self.index.on(day, self.market, self.account.delisted)
        if benchmark is None:
            return Rebalance(day, "no benchmark")
        held = self.account.weights(row)
        stocks = np.flatnonzero(choosable | (held != 0) | (benchmark.weights != 0))
        exposures = self.risk.at(position, stocks)
        candidates = Candidates(
            scores[stocks], trading[stocks], benchmark.weights[stocks], held[stocks], exposures
        )
        if self.strategy.kind == "top":
            return Rebalance(
                day, "ranked", benchmark, stocks, candidates, top_weights(candidates, self.strategy.top)
            )
        solution = optimised_weights(candidates, self.strategy)
        outcome = "failed" if solution.weights is None else "relaxed" if solution.relaxed else "optimal"
        return Rebalance(day, outcome, benchmark, stocks, candidates, solution.weights, solution.limits)
