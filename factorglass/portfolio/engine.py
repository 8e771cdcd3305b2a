"""The backtest: at each close decide, and on each following day trade."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.errors import InputError
from factorglass.market.calendar import distinct_days, trading_days
from factorglass.market.market import Market
from factorglass.market.tables import Inputs
from factorglass.portfolio.benchmark import Benchmark, Index, Replica, published_returns
from factorglass.portfolio.construction import Candidates, optimised_weights, top_weights
from factorglass.portfolio.ledger import trading_tables
from factorglass.portfolio.rebalances import Rebalance, rebalance_tables
from factorglass.portfolio.results import Backtest
from factorglass.portfolio.returns import daily_totals, returns_table
from factorglass.portfolio.risk import RiskModel
from factorglass.portfolio.schedule import Schedule, Stretch, stretches, usable_scores
from factorglass.portfolio.simulator import Account, Day
from factorglass.portfolio.strategy import Strategy

_LONGEST_HOLIDAY = np.timedelta64(30, "D")


def backtest(
    scores: pl.DataFrame | pl.LazyFrame,
    inputs: Inputs,
    strategy: Strategy,
    *,
    styles: pl.DataFrame | pl.LazyFrame | None = None,
) -> Backtest:
    """Trade one model's `scores` (date, code, score). A score dated t is acted on the next trading day.

    `styles` (date, code, one column per style) holds the strategy's styles other than size; it defaults
    to the inputs' `exposures`. Null and NaN scores count as absent.
    """
    years = list(backtest_by_year(scores, inputs, strategy, styles=styles))
    tables = {name: pl.concat(year.tables[name] for year in years) for name in years[0].tables}
    return Backtest(strategy, tables, years[0].notes)


def backtest_by_year(
    scores: pl.DataFrame | pl.LazyFrame,
    inputs: Inputs,
    strategy: Strategy,
    *,
    styles: pl.DataFrame | pl.LazyFrame | None = None,
) -> Iterator[Backtest]:
    """The rows of `backtest` in parts. Only one year's market, scores and tables are in memory at a time."""
    if "bars" not in inputs:
        raise InputError("A portfolio needs the `bars` table, and the inputs have none.")
    usable = usable_scores(scores)
    days, code = distinct_days(usable), strategy.index_code
    if not len(days):
        raise InputError("There are no scores to build a portfolio from.")
    index = Index(inputs, code, days[0].item(), days[-1].item()) if code else None
    frame = inputs.get("exposures") if styles is None else styles
    run = _Run(usable, inputs, strategy, index, None if frame is None else frame.lazy())
    for stretch in stretches(days, trading_days(inputs), strategy):
        yield run.through(stretch)
        if run.carried and run.carried.value <= 0:
            break
    if not run.found_scores:
        raise InputError("No score matches a bar. Check that their codes and their dates agree.")
    if index and not run.found_benchmark:
        raise InputError(f"No member of {index.code} has a bar on any scored date.")


@dataclass(frozen=True)
class _Carried:
    """What one stretch leaves to the next, whose market has the same stocks and perhaps more."""

    codes: pl.Series
    shares: Floats
    wanted: Floats
    replica: Floats
    cash: float
    value: float

    @classmethod
    def of(cls, account: Account, replica: Replica) -> Self:
        positions = account.shares, account.wanted, replica.weights
        return cls(account.market.codes, *positions, account.cash, account.value)

    def restore(self, account: Account, replica: Replica) -> None:
        stocks = account.market.columns_of(self.codes)
        account.shares[stocks], account.wanted[stocks] = self.shares, self.wanted
        account.cash, account.value, replica.weights[stocks] = self.cash, self.value, self.replica


@dataclass
class _Run:
    scores: pl.LazyFrame
    inputs: Inputs
    strategy: Strategy
    index: Index | None
    styles: pl.LazyFrame | None
    carried: _Carried | None = None
    """None until the first order."""
    totals: list[pl.DataFrame] = field(default_factory=list)
    found_scores: bool = False
    found_benchmark: bool = False

    def through(self, stretch: Stretch) -> Backtest:
        strategy, market = self.strategy, self._market(stretch)
        schedule = stretch.schedule(self.scores, market)
        risk = RiskModel(market, schedule, strategy.styles, self.styles)
        manager = _Manager(Account(market, strategy), schedule, risk, self.index)
        if self.carried:
            self.carried.restore(manager.account, manager.replica)
        published = published_returns(market, strategy.index_code)
        rebalances, days, replica = manager.run(started=self.carried is not None)
        if days and not self.carried:
            published[days[0].row] = np.nan  # an index has no level for the moment of the first fills
        if days:
            self.carried = _Carried.of(manager.account, manager.replica)
        self.found_scores |= not np.isnan(schedule.scores).all()
        self.found_benchmark |= any(rebalance.benchmark for rebalance in rebalances)
        self.totals.append(daily_totals(days, np.array(replica), published, market, strategy))
        tables = rebalance_tables(rebalances, market) | trading_tables(days, market)
        tables["returns"] = returns_table(self.totals, strategy).tail(len(days))
        return Backtest(strategy, tables, tuple(risk.notes))

    def _market(self, stretch: Stretch) -> Market:
        """From before the stretch's first scores and the index snapshot in force by then."""
        snapshots = self.index.days if self.index else stretch.closes[:0]
        first = min([stretch.closes[0], *snapshots[snapshots <= stretch.scored[0]][-1:]])
        start, end = np.array([first - _LONGEST_HOLIDAY, stretch.end + _LONGEST_HOLIDAY]).tolist()
        return Market(self.inputs, start, end)


class _Manager:
    def __init__(self, account: Account, schedule: Schedule, risk: RiskModel, index: Index | None) -> None:
        self.account, self.schedule, self.risk, self.index = account, schedule, risk, index
        self.market, self.strategy = account.market, account.strategy
        self.replica = Replica(self.market, account.delisted, self.strategy.delisting_recovery)

    def run(self, *, started: bool) -> tuple[list[Rebalance], list[Day], list[float]]:
        """The rebalances, the days from the first order on, and the benchmark replica's return on each."""
        due = {int(row): position for position, row in enumerate(self.schedule.rows)}
        rebalances: list[Rebalance] = []
        days: list[Day] = []
        returns: list[float] = []
        for row in range(min(due), self.schedule.last_row + 1):
            targets, benchmark = None, None
            if row in due:
                rebalances.append(self._decide(due[row]))
                targets, benchmark = self._targets(rebalances[-1]), rebalances[-1].benchmark
            if row < self.schedule.last_row and (started or days or targets is not None):
                returns.append(self.replica.advance(row + 1, benchmark, entering=not (started or days)))
                days.append(self.account.trade(row + 1, targets))
                if self.account.value <= 0:
                    break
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
