"""Formulas on a long table of bars."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from factorglass.arrays import Floats, Ints
from factorglass.errors import InputError
from factorglass.evaluation.panel import Frame, as_lazy
from factorglass.formulas.engine import Engine, blocks_of
from factorglass.formulas.parser import FormulaError, parse
from factorglass.formulas.terminals import Panel, inputs_of, read_panel, terminals_of
from factorglass.formulas.tree import Formula
from factorglass.market.market import Market

_READ_IF_PRESENT = ("close", "volume", "adj_factor", "pre_close")


def compute(
    formulas: str | Sequence[str] | Mapping[str, str], bars: Frame, *, threads: int | None = None
) -> pl.DataFrame:
    """`date`, `code` and one column per formula, for each row of `bars` (Polars or pandas) in its order.

    A column is named by its formula as written, or by its key if `formulas` is a mapping. Missing values are
    null. `threads` defaults to the size of Polars' pool, and doesn't change the result.
    """
    texts = [formulas] if isinstance(formulas, str) else formulas
    pairs = texts.items() if isinstance(texts, Mapping) else ((text, text) for text in texts)
    named = {name: parse(text) for name, text in pairs}
    if named.keys() & {"date", "code"}:
        raise FormulaError("A formula can't be named `date` or `code`.")
    terminals = terminals_of(named.values())
    table = _needed_columns(bars, terminals)
    keys = table.select("date", "code")
    if not named or table.is_empty():
        return keys.with_columns(pl.lit(None, pl.Float64).alias(name) for name in named)
    table = table.with_columns(pl.col("code").cast(pl.String))
    market = Market({"bars": table})
    with ThreadPoolExecutor(threads or pl.thread_pool_size()) as pool:
        sources = pool.submit(_source_rows, table, market)
        panel = read_panel(market, terminals)
        columns = _long_form(list(named.values()), panel, sources.result(), table.height, pool)
        return keys.with_columns(pool.map(lambda n, v: pl.Series(n, v, nan_to_null=True), named, columns))


def _needed_columns(bars: Frame, terminals: list[str]) -> pl.DataFrame:
    rows = as_lazy(bars, (), ["code"])
    present = rows.collect_schema().names()
    wanted = {*_READ_IF_PRESENT, *(column.removeprefix("bars.") for column in inputs_of(terminals))}
    numbers = [column for column in present if column in wanted]
    table = as_lazy(rows, numbers).select("date", "code", *numbers).collect()
    for column in ("date", "code"):
        if table[column].has_nulls():
            raise InputError(f"Some bars have no {column}.")
    for column in {"adj_factor", "pre_close"}.intersection(numbers):
        if (table[column] <= 0).any():
            day, code = table.filter(pl.col(column) <= 0).row(0)[:2]
            raise InputError(f"`{column}` must be positive, and isn't for {code} on {day}.")
    return table


def _source_rows(table: pl.DataFrame, market: Market) -> Ints:
    """For each day and stock, its row of `table`; `table.height` where there is none."""
    days = table["date"].to_physical().to_numpy()
    row_of_day = market.rows_of(np.arange(days.min(), days.max() + 1).astype("datetime64[D]"))
    columns = market.columns_of(table["code"])
    # A stock that never traded has no column, so its rows go to a spare one.
    width = len(market.codes) + 1
    cells = row_of_day[days - days.min()] * width + np.where(columns < 0, width - 1, columns)
    sources = np.full((len(market.dates), width), table.height)
    sources.reshape(-1)[cells] = np.arange(table.height)
    sources = sources[:, :-1]
    if np.count_nonzero(sources < table.height) < np.count_nonzero(columns >= 0):
        day, code = table.filter(pl.struct("date", "code").is_duplicated()).row(0)[:2]
        raise InputError(f"{code} has more than one bar on {day}.")
    return sources


def _long_form(
    formulas: list[Formula], panel: Panel, sources: Ints, height: int, pool: ThreadPoolExecutor
) -> list[Floats]:
    engine, rows = Engine(formulas), np.arange(len(sources))
    columns = list(pool.map(lambda _: np.full(height + 1, np.nan), formulas))

    def fill(block: slice) -> None:
        places = sources[block].ravel()
        for position, values in engine.run(panel, rows[block]):
            columns[position][places] = values.ravel()

    list(pool.map(fill, blocks_of(rows, formulas, panel.stocks)))
    return [column[:height] for column in columns]
