"""The tables that evaluation makes. A value that is undefined is null, never NaN or infinite."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from factorglass.evaluation.performance import OWN_FIGURES, RELATIVE_FIGURES

Columns = Mapping[str, type[pl.DataType]]


class Table(NamedTuple):
    description: str
    key: tuple[str, ...]
    """Unique together, never null, and the order of the rows."""
    schema: pl.Schema


def _table(description: str, key: Columns, counts: tuple[str, ...], numbers: tuple[str, ...]) -> Table:
    columns: Columns = {**key, **dict.fromkeys(counts, pl.Int64), **dict.fromkeys(numbers, pl.Float64)}
    return Table(description, tuple(key), pl.Schema(columns))


_SIGNAL: Columns = {"signal": pl.String}
_DATED: Columns = {"date": pl.Date, **_SIGNAL}
_YEARLY: Columns = {**_SIGNAL, "year": pl.Int64}
_GROUP: Columns = {"grouping": pl.String, "group": pl.String}
_TEST = ("mean", "std", "ir", "hit_rate", "t_stat", "p_value")
_FIGURES = (*OWN_FIGURES, *RELATIVE_FIGURES, "turnover", "annual_traded")

DATE_TABLES = {
    "ic": _table(
        "Each date's correlation of a signal with the label, raw and after neutralising the signal.",
        _DATED,
        ("stocks",),
        ("ic", "rank_ic", "neutral_ic", "neutral_rank_ic"),
    ),
    "auc": _table(
        "How well a signal tells each date's best stocks from its worst, raw and after neutralising.",
        _DATED,
        ("stocks",),
        ("auc", "accuracy", "neutral_auc", "neutral_accuracy"),
    ),
    "group_ic": _table(
        "RankIC, mean signal and mean label within each industry and size group.",
        {**_DATED, **_GROUP},
        ("stocks",),
        ("rank_ic", "predicted", "realised"),
    ),
    "decay": _table(
        "The signal of `lag` scored dates ago against this date's label and this date's signal.",
        {**_DATED, "lag": pl.Int64},
        (),
        ("rank_ic", "autocorrelation"),
    ),
    "calibration": _table(
        "Mean signal and mean label in each layer; layer 1 has the lowest signals.",
        {**_DATED, "layer": pl.Int64},
        ("stocks",),
        ("predicted", "realised"),
    ),
    "layers": _table(
        "What each equal-weight layer earns until the next scored date; layer 1 has the lowest signals.",
        {**_DATED, "layer": pl.Int64},
        ("stocks", "unpriced"),
        ("gross_return", "cost", "net_return", "universe_return", "turnover", "traded"),
    ),
    "layer_spread": _table(
        "The top layer less the bottom one, on paper: it pays both layers' costs and nothing to borrow.",
        _DATED,
        (),
        ("gross_return", "cost", "net_return", "turnover", "traded"),
    ),
}

SUMMARY_TABLES = {
    "ic_summary": _table(
        "Each measure of `ic` and `auc` over all dates, with a t-test that allows for overlapping labels.",
        {**_SIGNAL, "measure": pl.String},
        ("dates",),
        _TEST,
    ),
    "ic_by_year": _table(
        "`ic_summary` for each calendar year.", {**_YEARLY, "measure": pl.String}, ("dates",), _TEST
    ),
    "group_summary": _table(
        "RankIC within each industry and size group over all dates, with mean signal and mean label.",
        {**_SIGNAL, **_GROUP},
        ("dates",),
        (*_TEST, "predicted", "realised"),
    ),
    "decay_summary": _table(
        "Mean RankIC and mean autocorrelation at each lag.",
        {**_SIGNAL, "lag": pl.Int64},
        ("dates",),
        ("rank_ic", "autocorrelation"),
    ),
    "calibration_summary": _table(
        "Mean signal and mean label in each layer over all dates.",
        {**_SIGNAL, "layer": pl.Int64},
        ("dates",),
        ("predicted", "realised"),
    ),
    "layer_summary": _table(
        "Performance after costs of each layer, of top minus bottom, and of the equal-weight universe.",
        {**_SIGNAL, "portfolio": pl.String},
        ("dates",),
        _FIGURES,
    ),
    "layers_by_year": _table(
        "`layer_summary` for each calendar year.", {**_YEARLY, "portfolio": pl.String}, ("dates",), _FIGURES
    ),
}

TABLES = DATE_TABLES | SUMMARY_TABLES


def conform(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` in the named table's schema and order. Absent columns and non-finite values become null."""
    table = TABLES[name]
    if rows.is_empty():
        return pl.DataFrame(schema=table.schema)
    typed = rows.lazy().select(
        (pl.col(column) if column in rows.columns else pl.lit(None)).cast(dtype).alias(column)
        for column, dtype in table.schema.items()
    )
    numbers = pl.col(pl.Float64)
    return typed.with_columns(pl.when(numbers.is_finite()).then(numbers)).sort(table.key).collect()
