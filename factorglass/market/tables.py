"""The input tables: their columns, their keys, and the day on which each row becomes known."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import polars as pl

Inputs = Mapping[str, pl.DataFrame | pl.LazyFrame]

# Income and cash-flow items are year-to-date; balance-sheet items stand at the period's end.
FLOW_ITEMS = (
    *("revenue", "cogs", "operating_profit", "pretax_profit", "income_tax", "net_profit"),
    *("net_profit_recurring", "admin_exp", "rd_exp", "ocf", "net_cash_flow"),
)
BALANCE_ITEMS = (
    *("total_assets", "total_liab", "equity", "current_assets", "current_liab", "noncurrent_liab"),
    *("money", "inventory"),
)
PRICES = ("open", "high", "low", "close", "pre_close", "limit_up", "limit_down")
SHARES = ("total_shares", "float_shares", "free_shares")


@dataclass(frozen=True)
class InputTable:
    """One input table. Columns outside `required` may be absent."""

    columns: Mapping[str, type[pl.DataType]]
    required: tuple[str, ...]
    key: tuple[str, ...]
    known_on: str | None
    """The column that dates a row's publication; None for a table that is known in advance."""
    known_later: tuple[str, ...] = ()
    """Date columns that hold a later event, and so stay hidden until that date."""


def _numbers(*names: str) -> dict[str, type[pl.DataType]]:
    return dict.fromkeys(names, pl.Float64)


INPUT_TABLES = {
    "bars": InputTable(
        {
            "code": pl.String,
            "date": pl.Date,
            **_numbers("open", "high", "low", "close", "pre_close", "volume", "amount", "adj_factor"),
            **_numbers(*SHARES, "limit_up", "limit_down"),
            "is_st": pl.Boolean,
        },
        required=("code", "date", "close"),
        key=("date", "code"),
        known_on="date",
    ),
    "statements": InputTable(
        {
            "code": pl.String,
            "period_end": pl.Date,
            "announce_date": pl.Date,
            **_numbers(*FLOW_ITEMS, *BALANCE_ITEMS),
        },
        required=("code", "period_end"),
        key=("code", "period_end", "announce_date"),
        known_on="announce_date",
    ),
    "stocks": InputTable(
        {"code": pl.String, "name": pl.String, "list_date": pl.Date, "delist_date": pl.Date},
        required=("code",),
        key=("code",),
        known_on="list_date",
        known_later=("delist_date",),
    ),
    "industry": InputTable(
        {
            "code": pl.String,
            "start": pl.Date,
            "end": pl.Date,
            **dict.fromkeys(("level1", "level2", "level3"), pl.String),
        },
        required=("code", "level1"),
        key=("code", "start"),
        known_on="start",
        known_later=("end",),
    ),
    "index": InputTable(
        {"index_code": pl.String, "date": pl.Date, "close": pl.Float64},
        required=("index_code", "date", "close"),
        key=("index_code", "date"),
        known_on="date",
    ),
    "index_weights": InputTable(
        {"index_code": pl.String, "date": pl.Date, "code": pl.String, "weight": pl.Float64},
        required=("index_code", "date", "code"),
        key=("index_code", "date", "code"),
        known_on="date",
    ),
    "reports": InputTable(
        {
            "code": pl.String,
            "date": pl.Date,
            **dict.fromkeys(("broker", "title", "rating"), pl.String),
            "fiscal_year": pl.Int64,
            **_numbers("forecast_net_profit", "forecast_revenue", "forecast_eps", "target_price"),
        },
        required=("code", "date", "broker"),
        key=("code", "date", "broker", "title", "fiscal_year"),
        known_on="date",
    ),
    "dividends": InputTable(
        {"code": pl.String, "ex_date": pl.Date, "cash_per_share": pl.Float64},
        required=("code", "ex_date", "cash_per_share"),
        key=("code", "ex_date"),
        known_on="ex_date",
    ),
    "holders": InputTable(
        {"code": pl.String, "period_end": pl.Date, "announce_date": pl.Date, "holder_count": pl.Float64},
        required=("code", "period_end", "holder_count"),
        key=("code", "period_end", "announce_date"),
        known_on="announce_date",
    ),
    "calendar": InputTable({"date": pl.Date}, required=("date",), key=("date",), known_on=None),
    # Every other column of `exposures` is a factor of the user's own, as Float64.
    "exposures": InputTable(
        {"date": pl.Date, "code": pl.String, "forward_return": pl.Float64},
        required=("date", "code"),
        key=("date", "code"),
        known_on="date",
    ),
}


def legal_deadline(period_end: pl.Expr) -> pl.Expr:
    """The last day on which a period's report may be published."""
    year, quarter = period_end.dt.year(), period_end.dt.quarter()
    return (
        pl.when(quarter == 1)
        .then(pl.date(year, 4, 30))
        .when(quarter == 2)
        .then(pl.date(year, 8, 31))
        .when(quarter == 3)
        .then(pl.date(year, 10, 31))
        .otherwise(pl.date(year + 1, 4, 30))
    )


def dated(name: str, rows: pl.DataFrame | pl.LazyFrame) -> pl.LazyFrame:
    """A table with its `known_on` column present, and undated reports set to their legal deadline."""
    column, lazy = INPUT_TABLES[name].known_on, rows.lazy()
    if column is not None and column not in lazy.collect_schema():
        lazy = lazy.with_columns(pl.lit(None, pl.Date).alias(column))
    if column == "announce_date":
        lazy = lazy.with_columns(pl.col(column).fill_null(legal_deadline(pl.col("period_end"))))
    return lazy


def known_by(inputs: Inputs, day: date) -> dict[str, pl.LazyFrame]:
    """The inputs as they stood at `day`'s close. A row without a date has always been known."""
    known = {}
    for name, rows in inputs.items():
        table, lazy = INPUT_TABLES[name], dated(name, rows)
        if table.known_on is not None:
            lazy = lazy.filter((pl.col(table.known_on) <= day) | pl.col(table.known_on).is_null())
        later = [column for column in table.known_later if column in lazy.collect_schema()]
        known[name] = lazy.with_columns(pl.when(pl.col(c) <= day).then(pl.col(c)) for c in later)
    return known


def last_before(rows: pl.LazyFrame, day: date) -> pl.LazyFrame:
    """Each stock's last row before `day`. Naming their few dates spares reading the other rows."""
    last = rows.filter(pl.col("date") < day).group_by("code").agg(pl.col("date").max()).collect()
    candidates = rows.filter(pl.col("date").is_in(last["date"].unique().implode()))
    return candidates.join(last.lazy(), on=["code", "date"], how="semi")


def available_columns(inputs: Inputs) -> frozenset[str]:
    """Every column at hand, as `table.column`. A forecast of EPS times total shares is one of profit."""
    columns = {f"{name}.{column}" for name, rows in inputs.items() for column in rows.collect_schema()}
    if columns >= {"reports.forecast_eps", "bars.total_shares"}:
        columns.add("reports.forecast_net_profit")
    return frozenset(columns)
