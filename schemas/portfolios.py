"""The contracts of the portfolio tables."""

from collections.abc import Mapping

import polars as pl

from factorglass.portfolio.results import SCHEMAS
from schemas.artifact_contract import Contract, DataType


def _contract(
    table: str, description: str, key: tuple[str, ...], columns: Mapping[str, DataType]
) -> Contract:
    return Contract(
        f"portfolio_{table}",
        description,
        {"strategy": pl.String, **columns},
        ("strategy", *key),
        nullable=tuple(column for column in columns if column not in key),
    )


_BACKTEST_TABLES = {
    "weights": ("Each rebalance's target weights, beside the benchmark's.", ("date", "code")),
    "rebalances": ("How each rebalance was solved, and any limit that was relaxed.", ("date",)),
    "active_exposures": ("Sector and style exposures against the benchmark's.", ("date", "kind", "name")),
    "orders": ("The orders placed before each open, and what stood in their way.", ("date", "code", "side")),
    "fills": ("The trades, with their costs.", ("date", "code", "side")),
    "holdings": ("Shares held at each close.", ("date", "code")),
    "returns": ("Each day's return, net value, drawdown, turnover, costs and cash.", ("date",)),
}
_AMOUNTS = dict.fromkeys(("portfolio", "benchmark", "active"), pl.Float64)

PORTFOLIO_CONTRACTS = (
    *(_contract(table, *described, SCHEMAS[table]) for table, described in _BACKTEST_TABLES.items()),
    _contract(
        "attribution",
        "The weighted SHAP values of the target holdings, by factor.",
        ("date", "model", "factor"),
        {"date": pl.Date, "model": pl.String, "factor": pl.String, **_AMOUNTS},
    ),
    _contract(
        "summary",
        "Each portfolio's figures over the whole study. A row without a value is a note.",
        ("figure",),
        {"figure": pl.String, "value": pl.Float64},
    ),
)
