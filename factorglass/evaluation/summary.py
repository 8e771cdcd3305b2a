"""The per-date tables summed up: over all dates, by year and by group."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from factorglass.arrays import Ints
from factorglass.evaluation.performance import performance
from factorglass.evaluation.significance import check_overlap, mean_test
from factorglass.evaluation.tables import DATE_TABLES, SUMMARY_TABLES, conform

_CHANCE = {"ic": 0.0, "auc": 0.5}
"""What a signal without skill scores on the measures of each table."""


def summarise(
    tables: Mapping[str, pl.DataFrame], *, overlap: int, periods_per_year: float
) -> dict[str, pl.DataFrame]:
    """The tables of `SUMMARY_TABLES` from those of `evaluate_dates`. One whose source is absent is empty.

    `overlap` is the number of scored dates that one label spans: 1 if labels don't overlap, 20 for a 20-day
    label scored daily. `periods_per_year` is the number of scored dates in a year. Dates weigh equally.
    """
    check_overlap(overlap)
    dated = {name: tables.get(name, pl.DataFrame(schema=table.schema)) for name, table in DATE_TABLES.items()}
    scores = pl.concat(_by_measure(dated[name], chance) for name, chance in _CHANCE.items())
    groups = dated["group_ic"].with_columns(value="rank_ic", chance=0.0)
    portfolios = _portfolios(dated["layers"], dated["layer_spread"])
    test = partial(_test, overlap)
    return {
        **_each_series(scores, test, "ic_summary", "ic_by_year"),
        **_each_series(groups, test, "group_summary"),
        **_each_series(dated["decay"], _decay, "decay_summary"),
        **_each_series(dated["calibration"], _calibration, "calibration_summary"),
        **_each_series(portfolios, partial(_figures, periods_per_year), "layer_summary", "layers_by_year"),
    }


Series = Mapping[str, Any]
"""One key's rows in date order: each float column as an array, NaN for null."""


def _each_series(
    rows: pl.DataFrame,
    describe: Callable[[Series], dict[str, float]],
    overall: str,
    yearly: str | None = None,
) -> dict[str, pl.DataFrame]:
    """The table named `overall`, which has a row for each of its keys, and the same for each year."""
    key = SUMMARY_TABLES[overall].key
    whole, by_year = [], []
    for names, years, series in _split(rows, key):
        whole.append(names | describe(series))
        edges = [0, *(np.flatnonzero(np.diff(years)) + 1), len(years)] if yearly else []
        for start, stop in pairwise(edges):
            part = {name: column[start:stop] for name, column in series.items()}
            figures = names | describe(part) if len(edges) > 2 else whole[-1]
            by_year.append(figures | {"year": int(years[start])})
    found = {overall: whole} | ({yearly: by_year} if yearly else {})
    return {name: conform(name, pl.DataFrame(own, infer_schema_length=None)) for name, own in found.items()}


def _split(rows: pl.DataFrame, key: Sequence[str]) -> Iterator[tuple[dict[str, Any], Ints, Series]]:
    """Each key's values, its rows' years and its series."""
    if rows.is_empty():
        return
    groups = rows.select(*key, "date").with_row_index().group_by(key).agg(pl.col("index").sort_by("date"))
    years = rows["date"].dt.year().to_numpy()
    columns = {name: rows[name].to_numpy() for name, dtype in rows.schema.items() if dtype == pl.Float64}
    for names, index in zip(groups.drop("index").iter_rows(named=True), groups["index"], strict=True):
        own = index.to_numpy().astype(np.int64)
        yield names, years[own], {name: column[own] for name, column in columns.items()}


def _by_measure(rows: pl.DataFrame, chance: float) -> pl.DataFrame:
    long = rows.drop("stocks").unpivot(index=["date", "signal"], variable_name="measure")
    return long.drop_nulls("value").with_columns(chance=pl.lit(chance))


def _portfolios(layers: pl.DataFrame, spread: pl.DataFrame) -> pl.DataFrame:
    """Each portfolio's returns. Only a layer has `universe_return`, its benchmark."""
    columns = ("date", "signal", "net_return", "turnover", "traded")
    universe = layers.filter(pl.col("layer") == 1).select("date", "signal", net_return="universe_return")
    parts = [
        layers.select(*columns, "universe_return", portfolio=pl.format("layer {}", "layer")),
        spread.select(columns).with_columns(portfolio=pl.lit("top minus bottom")),
        universe.with_columns(portfolio=pl.lit("universe")),
    ]
    return pl.concat(parts, how="diagonal")


def _means(series: Series, *names: str) -> dict[str, float]:
    known = {name: series[name][~np.isnan(series[name])] for name in names if name in series}
    return {
        name: float(values.sum()) / len(values) if len(values) else np.nan for name, values in known.items()
    }


def _known(series: Series, name: str) -> int:
    return int(np.count_nonzero(~np.isnan(series[name])))


def _test(overlap: int, series: Series) -> dict[str, float]:
    return mean_test(series["value"], overlap, series["chance"][0]) | _means(series, "predicted", "realised")


def _decay(series: Series) -> dict[str, float]:
    return {"dates": _known(series, "rank_ic"), **_means(series, "rank_ic", "autocorrelation")}


def _calibration(series: Series) -> dict[str, float]:
    return {"dates": _known(series, "realised"), **_means(series, "predicted", "realised")}


def _figures(periods_per_year: float, series: Series) -> dict[str, float]:
    trading = _means(series, "turnover", "traded")
    return {
        "dates": _known(series, "net_return"),
        **performance(series["net_return"], series["universe_return"], periods_per_year),
        "turnover": trading["turnover"],
        "annual_traded": trading["traded"] * periods_per_year,
    }
