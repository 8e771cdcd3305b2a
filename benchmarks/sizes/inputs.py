"""Write the simulated input: `python -m benchmarks.sizes.inputs FOLDER STOCKS DAYS FACTORS`."""

import json
import sys
from datetime import date
from itertools import combinations, islice, product
from pathlib import Path
from typing import Any

import xgboost

from factorglass.factors.catalogue import FACTORS
from factorglass.market.tables import known_by
from factorglass.simulation import Simulation, simulate_exposures, simulate_market

START = date(2015, 1, 5)


def daily_factors(count: int) -> dict[str, Any]:
    """The settings for so many factors of the bars: the distinct built-in ones, and then formulas."""
    distinct: dict[object, str] = {}
    for name, factor in FACTORS.items():
        distinct.setdefault(factor.compute, name)
    names = list(distinct.values())[:count]
    pairs = combinations(("open", "high", "low", "close", "volume", "turn"), 2)
    formulas = islice(product(range(5, 60, 5), pairs), count - len(names))
    return {"factors": names, "formulas": {f"{a}_{b}_{n}": f"ts_corr({a},{b},{n})" for n, (a, b) in formulas}}


def write_inputs(folder: Path, stocks: int, days: int, factors: int) -> None:
    """`market` ends a day before `next-day`, and `supplied` holds factors at its month ends."""
    tables = simulate_market(stocks=stocks, days=days + 1, start=START, formula_effects=True).tables
    *calendar, next_day = tables["bars"]["date"].unique().sort()
    known = {name: rows.collect() for name, rows in known_by(tables, calendar[-1]).items()}
    Simulation(known, {}).write(folder / "market")
    newest = {name: tables[name].filter(date=next_day) for name in ("bars", "index")}
    Simulation(newest, {}).write(folder / "next-day")
    del tables, known
    months = 12 * (next_day.year - START.year) + next_day.month - START.month
    supplied = simulate_exposures(stocks=stocks, months=months, factors=factors, start=START)
    supplied.write(folder / "supplied")
    rows = supplied.tables["exposures"].drop_nulls("forward_return").tail(10_000)
    model = xgboost.XGBRegressor(n_estimators=100, max_depth=6, learning_rate=0.05, max_bin=32)
    model.fit(rows.drop("date", "code", "forward_return").to_numpy(), rows["forward_return"].to_numpy())
    model.save_model(folder / "model.ubj")
    about = {"calendar": calendar, "daily_factors": daily_factors(factors)}
    (folder / "about.json").write_text(json.dumps(about, default=str))  # last, as the mark of a whole input


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]), *map(int, sys.argv[2:]))
