"""Whole simulated data sets: a market with every input table, or a panel of ready-made factors."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from factorglass.errors import SettingsError
from factorglass.market.calendar import month_ends
from factorglass.simulation.brokers import simulate_reports
from factorglass.simulation.companies import disclosures, simulate_companies
from factorglass.simulation.effects import FORMULA_EFFECTS, MARKET_EFFECTS, Effect, scaled
from factorglass.simulation.indices import simulate_indices
from factorglass.simulation.listings import (
    MAX_STOCKS,
    last_days_of_months,
    named_stocks,
    sessions,
    simulate_listings,
)
from factorglass.simulation.marking import FACTOR_PREFIX, FILE_METADATA
from factorglass.simulation.randomness import wander
from factorglass.simulation.sectors import simulate_sectors
from factorglass.simulation.trading import simulate_trading

RANGES = {
    "stocks": (10, MAX_STOCKS),
    "days": (2, 7500),
    "months": (2, 360),
    "factors": (1, 200),
    "seed": (0, 2**64),
    "signal": (0, 10),
}
SESSIONS_AHEAD = 30
PANEL_EFFECTS = (Effect("linear", 0.02), Effect("linear", -0.015), Effect("u", 0.02), Effect("linear", 0.01))


@dataclass(frozen=True)
class Simulation:
    """Input tables by name, and the effects planted in them by factor, formula or sector level."""

    tables: dict[str, pl.DataFrame]
    planted: dict[str, Effect]

    def write(self, folder: str | Path) -> None:
        """Write one Parquet file per table. Only files from an earlier simulation are overwritten."""
        paths = {name: Path(folder) / f"{name}.parquet" for name in self.tables}
        for path in paths.values():
            if path.exists() and not FILE_METADATA.keys() <= pl.read_parquet_metadata(path).keys():
                raise SettingsError(f"{path} holds data that is not simulated. Choose another folder.")
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, path in paths.items():
            self.tables[name].write_parquet(path, metadata=FILE_METADATA)


def _check_settings(**settings: float) -> None:
    for name, value in settings.items():
        low, high = RANGES[name]
        if not low <= value <= high:
            raise SettingsError(f"A simulation's `{name}` must be from {low} to {high}, not {value}.")


def simulate_market(
    *,
    stocks: int = 300,
    days: int = 320,
    start: date = date(2021, 1, 4),
    seed: int = 0,
    signal: float = 1.0,
    formula_effects: bool = False,
) -> Simulation:
    """Every input table but `exposures`, for `days` trading days from `start`.

    Factors at a day's close move the next day's open-to-close return. `signal` scales every effect, and 0
    leaves pure noise. `formula_effects` also plants two price-volume formulas. Changing any argument gives
    another market: for the same one a day shorter, cut the tables with `known_by`.
    """
    _check_settings(stocks=stocks, days=days, seed=seed, signal=signal)
    rng = np.random.default_rng(seed)
    planted = scaled(MARKET_EFFECTS | (FORMULA_EFFECTS if formula_effects else {}), signal)
    calendar = pl.DataFrame({"date": sessions(start, days + SESSIONS_AHEAD)})
    listings = simulate_listings(rng, calendar["date"].to_numpy()[:days], stocks)
    sectors = simulate_sectors(rng, listings)
    companies = simulate_companies(rng, listings)
    history = simulate_trading(rng, listings, companies, sectors, planted)
    tables = {
        "bars": history.bars,
        "stocks": listings.table,
        "calendar": calendar,
        "industry": sectors.table(listings),
        "dividends": history.dividends,
        "reports": simulate_reports(rng, listings, companies, history),
        **disclosures(rng, companies, listings),
        **simulate_indices(listings, history, month_ends(listings.dates, {"calendar": calendar})),
    }
    return Simulation(tables, planted)


def simulate_exposures(
    *,
    stocks: int = 300,
    months: int = 60,
    factors: int = 10,
    start: date = date(2016, 1, 1),
    seed: int = 0,
    signal: float = 1.0,
) -> Simulation:
    """An `exposures` table at calendar month ends, as a user with factors and no bars would bring.

    The factors, `simulated_01` and on, are independent, standard normal and persistent, with 1% gaps. The
    first four move `forward_return`: up, down, in a U, and up. The last date's return is not known yet.
    """
    _check_settings(stocks=stocks, months=months, factors=factors, seed=seed, signal=signal)
    rng, shape = np.random.default_rng(seed), (months, stocks)
    values = {f"{FACTOR_PREFIX}{number + 1:02}": wander(rng, shape, 0.8) for number in range(factors)}
    for factor in values.values():
        factor[rng.random(shape) < 0.01] = np.nan
    planted = scaled(dict(zip(values, PANEL_EFFECTS, strict=False)), signal)
    returns = rng.normal(0.005, 0.04, (months, 1)) + rng.normal(0, 0.08, shape)
    for name, effect in planted.items():
        returns += np.apply_along_axis(effect.returns, 1, values[name])
    returns[-1] = np.nan
    columns = {
        "date": last_days_of_months(start, months).repeat(stocks),
        "code": named_stocks(stocks)["code"].gather(np.tile(np.arange(stocks), months)),
        "forward_return": returns.clip(-0.95).ravel(),
        **{name: factor.ravel() for name, factor in values.items()},
    }
    return Simulation({"exposures": pl.DataFrame(columns, nan_to_null=True)}, planted)
