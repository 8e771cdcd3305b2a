"""Formulas on a long table of bars."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from numba import njit

from factorglass.arrays import Flags, Floats, Ints
from factorglass.errors import InputError, SettingsError
from factorglass.evaluation.panel import Frame, as_lazy
from factorglass.formulas.engine import Engine, blocks_of
from factorglass.formulas.parser import FormulaError, parse
from factorglass.formulas.terminals import Panel, inputs_of, read_panel, terminals_of
from factorglass.formulas.tree import Formula
from factorglass.kernels.layout import kernel_input
from factorglass.market.market import Market

_READ_IF_PRESENT = ("close", "volume", "adj_factor", "pre_close")
_STOCKS_AT_ONCE = 32


def compute(
    formulas: str | Sequence[str] | Mapping[str, str], bars: Frame, *, threads: int | None = None
) -> pl.DataFrame:
    """`date`, `code` and one column per formula, for each row of `bars` (Polars or pandas) in its order.

    A column is named by its formula as written, or by its key if `formulas` is a mapping. Missing values are
    null. `threads` defaults to the size of Polars' pool, and doesn't change the result.
    """
    if threads is not None and threads < 1:
        raise SettingsError(f"threads must be positive, or None for every core, not {threads}.")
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
    threads = threads or pl.thread_pool_size()
    with ThreadPoolExecutor(threads) as pool:
        sources = pool.submit(_source_rows, table, market)
        panel = read_panel(market, terminals, threads)
        columns = _long_form(list(named.values()), panel, *sources.result(), threads)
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
    if "return1" in terminals and "close" in numbers and (table["close"] < 0).any():
        day, code = table.filter(pl.col("close") < 0).row(0)[:2]
        raise InputError(
            f"The close of {code} on {day} is negative, so it gives no return. Prices that had dividends "
            "subtracted do this: supply them as traded."
        )
    return table


def _source_rows(table: pl.DataFrame, market: Market) -> tuple[Ints, Flags]:
    """For each day and stock its row of `table`, or -1; and which rows are of a stock that never traded."""
    columns, sources = market.columns_of(table["code"]), np.full(market.shape, -1)
    repeated = _locate(market.rows_of_column(table["date"]), np.array(columns), sources)
    if repeated >= 0:
        raise InputError(f"{table['code'][repeated]} has more than one bar on {table['date'][repeated]}.")
    return sources, columns < 0


@njit(nogil=True, cache=True)
def _locate(days: Ints, stocks: Ints, sources: Ints) -> int:
    """Fill `sources`, and return the first row whose cell was already taken, or -1."""
    for row in range(len(days)):
        if stocks[row] >= 0:
            if sources[days[row], stocks[row]] >= 0:
                return row
            sources[days[row], stocks[row]] = row
    return -1


@njit(nogil=True, cache=True)
def _scatter(values: Floats, sources: Ints, column: Floats) -> None:
    # A few stocks at a time keeps the writes close together, whether the table is sorted by date or by code.
    for left in range(0, values.shape[1], _STOCKS_AT_ONCE):
        for day in range(len(values)):
            line, places = values[day, left:], sources[day, left : left + _STOCKS_AT_ONCE]
            for j in range(len(places)):
                if places[j] >= 0:
                    column[places[j]] = line[j]


def _long_form(
    formulas: list[Formula], panel: Panel, sources: Ints, untraded: Flags, threads: int
) -> list[Floats]:
    engine, rows = Engine(formulas), np.arange(len(sources))
    columns, unreached = [np.empty(len(untraded)) for _ in formulas], np.flatnonzero(untraded)
    for column in columns:
        column[unreached] = np.nan

    def fill(block: slice) -> None:
        for position, values in engine.run(panel, rows[block]):
            _scatter(kernel_input(values), sources[block], columns[position])

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, blocks_of(rows, formulas, panel.stocks, threads)))
    return columns
