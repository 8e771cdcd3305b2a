"""Every per-date table, from one pass over the dates."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from numbers import Integral

import numpy as np
import polars as pl
from numpy.typing import NDArray

from factorglass.arrays import Days
from factorglass.errors import SettingsError, nearest
from factorglass.evaluation import measures
from factorglass.evaluation.decay import Decay
from factorglass.evaluation.layers import Layers, top_minus_bottom
from factorglass.evaluation.panel import Frame, distinct_names
from factorglass.evaluation.reading import read_sections
from factorglass.evaluation.section import Measured, Section
from factorglass.evaluation.tables import DATE_TABLES, conform

MAX_LAYERS = 100
MAX_LAG = 250
# Past this the threads mostly wait for the interpreter.
_DEFAULT_THREADS = 4

Measure = Callable[[Section], Measured | None]
Found = list[tuple[Days, Measured]]


def evaluate_dates(
    frame: Frame | Iterable[Frame],
    signals: Sequence[str],
    *,
    label: str = "label",
    styles: Sequence[str] = (),
    layers: int = 5,
    cost: float = 0.002,
    lags: Sequence[int] = (1, 2, 3, 5, 10),
    tail: float = 0.3,
    size_groups: int = 3,
    neutralise: bool = False,
    tables: Sequence[str] = tuple(DATE_TABLES),
    threads: int | None = None,
) -> dict[str, pl.DataFrame]:
    """The tables of `DATE_TABLES`, or those named in `tables`, for each of the `signals` columns.

    `frame` is long, in any row order: date, code, the signals and `label`, and optionally `holding_return`,
    `tradable`, `level1`, `log_size` and the `styles`. Null, NaN and infinity are gaps. A table that needs an
    absent column is empty, and such a column is null. `frame` is read a block of dates at a time. It may also
    be an iterable of tables in date order, such as one a year: lags and holdings carry over between them.

    `cost` is per side. `lags` count the frame's dates. `tail` is the share of stocks in each class for AUC.
    With `neutralise`, every table describes the signals' residuals on `level1`, `log_size` and `styles`.
    `threads` defaults to as many as Polars uses, up to 4, and changes no result.
    """
    names = distinct_names(signals)
    _check(layers, cost, lags, tail, size_groups, tables)
    if threads is not None and threads < 1:
        raise SettingsError(f"threads must be at least 1, not {threads}.")
    within: dict[str, list[Measure]] = {
        "ic": [partial(measures.raw_and_neutral, measure=measures.correlations)],
        "auc": [partial(measures.raw_and_neutral, measure=partial(measures.classification, tail=tail))],
        "group_ic": [measures.by_industry, partial(measures.by_size, count=size_groups)],
        "calibration": [partial(measures.calibration, layers=layers)],
    }
    across: dict[str, Measure] = {
        "decay": Decay(len(names), lags),
        "layers": Layers(len(names), layers, cost),
    }
    needed = {"layers" if table == "layer_spread" else table for table in tables}
    with ThreadPoolExecutor(threads or min(pl.thread_pool_size(), _DEFAULT_THREADS)) as pool:
        made = _walk(
            pool,
            read_sections(frame, names, label, styles),
            names,
            {table: steps for table, steps in within.items() if table in needed},
            {table: step for table, step in across.items() if table in needed},
            neutralise,
        )
    if "layers" in made:
        made["layer_spread"] = conform("layer_spread", top_minus_bottom(made["layers"], layers))
    return {table: made[table] for table in tables}


def _check(
    layers: int, cost: float, lags: Sequence[int], tail: float, size_groups: int, tables: Sequence[str]
) -> None:
    for name, count in (("layers", layers), ("size_groups", size_groups)):
        if not isinstance(count, Integral) or count not in range(2, MAX_LAYERS + 1):
            raise SettingsError(f"{name} must be a whole number from 2 to {MAX_LAYERS}, not {count}.")
    if any(not isinstance(lag, Integral) or lag not in range(1, MAX_LAG + 1) for lag in lags):
        raise SettingsError(f"lags must be whole numbers from 1 to {MAX_LAG}, not {list(lags)}.")
    if not 0 <= cost < 1:
        raise SettingsError(f"cost is a fraction per side, such as 0.002, not {cost}.")
    if not 0 < tail <= 0.5:
        raise SettingsError(f"tail must be above 0 and at most 0.5, not {tail}.")
    for table in tables:
        if table not in DATE_TABLES:
            raise SettingsError(f"Evaluation makes no table {table!r}. {nearest(table, DATE_TABLES)}")


def _walk(
    pool: ThreadPoolExecutor,
    blocks: Iterable[list[Callable[[], Section]]],
    signals: list[str],
    within: dict[str, list[Measure]],
    across: dict[str, Measure],
    neutralise: bool,
) -> dict[str, pl.DataFrame]:
    """Measures `within` a date run side by side. Those `across` dates follow in order, on this thread."""
    parts = {table: [pl.DataFrame(schema=DATE_TABLES[table].schema)] for table in (*within, *across)}
    for block in blocks:
        found: dict[str, Found] = {table: [] for table in parts}
        for section, results in pool.map(partial(_measure, within, neutralise), block):
            results |= {table: _apply([step], section) for table, step in across.items()}
            for table, rows in results.items():
                found[table] += rows
        for table, rows in found.items():
            parts[table].append(conform(table, _long(rows, signals)))
    return {table: pl.concat(pieces, rechunk=True) for table, pieces in parts.items()}


def _measure(
    within: dict[str, list[Measure]], neutralise: bool, build: Callable[[], Section]
) -> tuple[Section, dict[str, Found]]:
    section = build().neutral if neutralise else build()
    if section is None:
        raise SettingsError("Neutralising needs a `level1` column, a `log_size` column or `styles`.")
    found = {table: _apply(steps, section) for table, steps in within.items()}
    return section.slim(), found


def _apply(steps: list[Measure], section: Section) -> Found:
    with np.errstate(all="ignore"):
        return [(section.days, rows) for step in steps if (rows := step(section))]


def _long(found: Found, signals: list[str]) -> pl.DataFrame:
    """The sections' results as one long table, date after date."""
    pieces = [_rows(days, measured, len(signals)) for days, measured in found]
    if not pieces:
        return pl.DataFrame()
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    texts = {name: column.tolist() for name, column in columns.items() if column.dtype == object}
    return pl.DataFrame({**columns, **texts, "signal": pl.Series(signals).gather(columns["signal"])})


def _rows(days: Days, measured: Measured, signals: int) -> dict[str, NDArray]:
    grids: Measured = {"kept": np.array(True), "date": days[:, None], **measured}
    grids["signal"] = np.arange(signals)[:, None, None]
    whole = dict(zip(grids, np.broadcast_arrays(*grids.values()), strict=True))
    kept = whole.pop("kept").swapaxes(0, 1)
    return {name: grid.swapaxes(0, 1)[kept] for name, grid in whole.items()}
