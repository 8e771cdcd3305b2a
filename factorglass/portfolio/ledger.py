"""What the account did, as the tables `orders`, `fills` and `holdings`."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.market.market import Market
from factorglass.portfolio.rebalances import with_codes
from factorglass.portfolio.results import conform, stack
from factorglass.portfolio.simulator import Day, Obstacle


def trading_tables(days: Sequence[Day], market: Market) -> dict[str, pl.DataFrame]:
    if not days:
        return {name: conform(name, pl.DataFrame()) for name in ("orders", "fills", "holdings")}
    trades = _trades(days, market)
    fills = trades.filter(pl.col("filled") > 0).with_columns(
        shares="filled", value=pl.col("filled") * pl.col("price")
    )
    return {
        "orders": conform("orders", trades),
        "fills": conform("fills", fills),
        "holdings": conform("holdings", _holdings(days, market)),
    }


def _trades(days: Sequence[Day], market: Market) -> pl.DataFrame:
    trades = stack(
        [vars(day.trades) | {"date": np.full(len(day.trades.stocks), market.dates[day.row])} for day in days]
    )
    reasons = {int(reason): reason.name.lower().replace("_", " ") for reason in Obstacle if reason}
    return with_codes(trades.rename({"stocks": "stock"}), market).with_columns(
        side=pl.when(pl.col("ordered") > 0).then(pl.lit("buy")).otherwise(pl.lit("sell")),
        shares=pl.col("ordered").abs(),
        filled=pl.col("filled").abs(),
        reference_price="reference",
        obstacle=pl.col("obstacle").replace_strict(reasons, default=None, return_dtype=pl.String),
    )


def _holdings(days: Sequence[Day], market: Market) -> pl.DataFrame:
    pieces = [
        {
            "date": np.full(len(day.stocks), market.dates[day.row]),
            "stock": day.stocks,
            "shares": day.shares,
            "price": day.prices,
            "value": day.shares * day.prices,
            "weight": day.shares * day.prices / (day.value if day.value > 0 else np.nan),
        }
        for day in days
    ]
    return with_codes(stack(pieces), market)
