"""What one year's search works on: the terminals, the fitness dates, and their returns and controls."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from factorglass.arrays import Days, Flags, Floats, Ints
from factorglass.errors import InputError
from factorglass.factors.definition import FactorData
from factorglass.formulas.terminals import Panel, available_terminals, read_panel
from factorglass.kernels.rolling import rolling_mean, rolling_std
from factorglass.labels import forward_returns, tradable_next_day
from factorglass.market.industry import with_sectors
from factorglass.market.market import Market
from factorglass.market.tables import Inputs
from factorglass.mining.settings import LONGEST_WINDOW, MiningSettings

LEAST_STOCKS = 30
"""A date with fewer stocks says nothing of a formula's fitness."""
LEAST_DATES = 4
_STYLE_DAYS, _STYLE_LEAST_DAYS = 20, 10


@dataclass(frozen=True)
class Ground:
    """Read-only, so threads can share it."""

    settings: MiningSettings
    day: date
    """The mining date: the last day that anything here has seen."""
    panel: Panel
    rows: Ints
    """The fitness dates, as rows of `panel`."""
    returns: Floats
    """Shape (fitness dates, stocks); NaN outside the universe."""
    sectors: Ints
    controls: Floats
    """Shape (fitness dates, stocks, styles)."""

    @property
    def searched(self) -> slice:
        """The fitness dates that breeding sees."""
        return slice(0, self.held_back.start)

    @property
    def held_back(self) -> slice:
        return slice(len(self.rows) - max(1, round(len(self.rows) * self.settings.held_back)), None)


def _window_start(day: date, settings: MiningSettings) -> date:
    return day - timedelta(days=round(365.25 * settings.years))


def mining_market(inputs: Inputs, day: date, settings: MiningSettings) -> Market:
    """The market for mining on `day`: the window, and before it enough days for the deepest formula."""
    warm_up = timedelta(days=2 * LONGEST_WINDOW * settings.max_depth + 30)
    return Market(inputs, _window_start(day, settings) - warm_up, day)


def _fitness_rows(days: Days, settings: MiningSettings) -> Ints:
    """Rows of `days`, a horizon apart, the last of whose labels ends on the last day."""
    start = np.datetime64(_window_start(days[-1].item(), settings))
    first = max(_STYLE_DAYS, int(np.searchsorted(days, start)))
    return np.arange(len(days) - 1 - settings.horizon, first - 1, -settings.horizon)[::-1]


def _require_dates(count: int, day: date, settings: MiningSettings) -> None:
    if count < LEAST_DATES:
        raise InputError(
            f"Too little history: mining on {day} needs {LEAST_DATES} dates, {settings.horizon} trading days "
            f"apart, that each have {LEAST_STOCKS} stocks with a known return. The bars give {count}."
        )


def require_history(calendar: Days, day: date, settings: MiningSettings) -> None:
    """Raise an InputError, without loading any bars, if too few trading days precede `day` to mine on it."""
    days = calendar[calendar <= np.datetime64(day)]
    _require_dates(len(_fitness_rows(days, settings)) if len(days) else 0, day, settings)


def prepare(market: Market, settings: MiningSettings) -> Ground:
    """The ground for mining on the market's last day. Only labels that have ended by then are used."""
    if not len(market.dates):
        raise InputError("There are no bars to mine on.")
    day, rows = market.dates[-1].item(), _fitness_rows(market.dates, settings)
    controls, returns = _styles(market, rows), forward_returns(market, rows, settings.horizon)
    universe = market.traded[rows] & ~market.is_st[rows] & tradable_next_day(market, rows)
    universe &= np.isfinite(returns) & np.isfinite(controls).all(axis=2)
    kept = universe.sum(axis=1) >= LEAST_STOCKS
    _require_dates(int(kept.sum()), day, settings)
    rows, universe = rows[kept], universe[kept]
    panel = read_panel(market, available_terminals(market))
    returns = np.where(universe, returns[kept], np.nan)
    return Ground(settings, day, panel, rows, returns, _sectors(market, rows, universe), controls[kept])


def _styles(market: Market, rows: Ints) -> Floats:
    """Past return and volatility, and size and turnover where the bars allow them."""
    data = FactorData(market, rows)
    styles = [
        data.at(market.price) / data.at(market.price, _STYLE_DAYS) - 1,
        rolling_std(market.returns, _STYLE_DAYS, rows=rows, min_valid=_STYLE_LEAST_DAYS),
    ]
    if market.has("bars.total_shares") or market.has("bars.float_shares"):
        styles.append(data.at(market.log_size))
    if market.has("bars.volume", "bars.float_shares"):
        styles.append(rolling_mean(market.turnover, _STYLE_DAYS, rows=rows, min_valid=_STYLE_LEAST_DAYS))
    return np.stack(styles, axis=2)


def _sectors(market: Market, rows: Ints, universe: Flags) -> Ints:
    dates, stocks = np.nonzero(universe)
    cells = pl.DataFrame({"date": market.dates[rows][dates], "code": market.codes.gather(stocks)})
    sectors = np.full(universe.shape, -1)
    numbers = with_sectors(cells, market.inputs)["level1"].rank("dense").cast(pl.Int64) - 1
    sectors[dates, stocks] = numbers.fill_null(-1).to_numpy()
    return sectors
