"""Every per-date table, from one pass over the dates."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from factorglass.errors import SettingsError, nearest
from factorglass.evaluation import measures
from factorglass.evaluation.layers import Layers, top_minus_bottom
from factorglass.evaluation.panel import Frame, distinct_names
from factorglass.evaluation.reading import read_sections
from factorglass.evaluation.section import Measured, Section
from factorglass.evaluation.tables import DATE_TABLES, conform

MAX_LAYERS = 100
MAX_LAG = 250

Measure = Callable[[Section], Measured | None]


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
) -> dict[str, pl.DataFrame]:
    """The tables of `DATE_TABLES`, or those named in `tables`, for each of the `signals` columns.

    `frame` is long, in any row order: date, code, the signals and `label`, and optionally `holding_return`,
    `tradable`, `level1`, `log_size` and the `styles`. Null, NaN and infinity are gaps. A table that needs an absent
    column is empty, and such a column is null. `frame` is read a block of dates at a time. It may also be an
    iterable of tables in date order, such as one a year: lags and holdings carry over, so they need no overlap.

    `cost` is per side. `lags` count the frame's dates. `tail` is the share of stocks in each class for AUC.
    With `neutralise`, every table describes the signals' residuals on `level1`, `log_size` and `styles`.
    """
    names = distinct_names(signals)
    _check(layers, cost, lags, tail, size_groups, tables)
    plan: dict[str, list[Measure]] = {
        "ic": [partial(measures.raw_and_neutral, measure=measures.correlations)],
        "auc": [partial(measures.raw_and_neutral, measure=partial(measures.classification, tail=tail))],
        "group_ic": [measures.by_industry, partial(measures.by_size, count=size_groups)],
        "decay": [measures.Decay(lags)],
        "calibration": [partial(measures.calibration, layers=layers)],
        "layers": [Layers(layers, cost)],
    }
    needed = {"layers" if table == "layer_spread" else table for table in tables}
    plan = {table: steps for table, steps in plan.items() if table in needed}
    parts = {table: [conform(table, pl.DataFrame())] for table in plan}
    for sections in read_sections(frame, names, label, styles):
        for table, found in _measure(sections, plan, neutralise).items():
            parts[table].append(conform(table, _long(found, names)))
    made = {table: pl.concat(blocks, rechunk=True) for table, blocks in parts.items()}
    if "layers" in made:
        made["layer_spread"] = conform("layer_spread", top_minus_bottom(made["layers"], layers))
    # A date that waits for its label has nothing to say yet. An empty layer does, and keeps its row.
    for table in made.keys() & {"ic", "auc", "group_ic"}:
        made[table] = made[table].filter(pl.col("stocks") > 0)
    if "calibration" in made:
        made["calibration"] = made["calibration"].filter(pl.col("stocks").sum().over("date", "signal") > 0)
    return {table: made[table] for table in tables}


def _check(
    layers: int, cost: float, lags: Sequence[int], tail: float, size_groups: int, tables: Sequence[str]
) -> None:
    for name, count in (("layers", layers), ("size_groups", size_groups)):
        if count not in range(2, MAX_LAYERS + 1):
            raise SettingsError(f"{name} must be a whole number from 2 to {MAX_LAYERS}, not {count}.")
    if any(lag not in range(1, MAX_LAG + 1) for lag in lags):
        raise SettingsError(f"lags must be whole numbers from 1 to {MAX_LAG}, not {list(lags)}.")
    if not 0 <= cost < 1:
        raise SettingsError(f"cost is a fraction per side, such as 0.002, not {cost}.")
    if not 0 < tail <= 0.5:
        raise SettingsError(f"tail must be above 0 and at most 0.5, not {tail}.")
    for table in tables:
        if table not in DATE_TABLES:
            raise SettingsError(f"Evaluation makes no table {table!r}. {nearest(table, DATE_TABLES)}")


def _measure(
    sections: list[Section], plan: dict[str, list[Measure]], neutralise: bool
) -> dict[str, list[tuple[date, Measured]]]:
    """Empties `sections` as it goes, so that each date's ranks are freed while they are still in the cache."""
    found: dict[str, list[tuple[date, Measured]]] = {table: [] for table in plan}
    while sections:
        raw = sections.pop(0)
        section = raw.neutral if neutralise else raw
        if section is None:
            raise SettingsError("Neutralising needs a `level1` column, a `log_size` column or `styles`.")
        with np.errstate(all="ignore"):
            for table, steps in plan.items():
                found[table] += [(section.day, rows) for step in steps if (rows := step(section))]
    return found


def _long(found: list[tuple[date, Measured]], signals: list[str]) -> pl.DataFrame:
    """The dates' results as one long table."""
    if not found:
        return pl.DataFrame()
    widths = [max(values.shape[-1] for values in rows.values() if values.ndim) for _, rows in found]
    ends = np.cumsum(widths).tolist()
    columns = {}
    for name, sample in found[0][1].items():
        grid = np.empty((len(signals), ends[-1]), dtype=sample.dtype)
        for (_, rows), width, end in zip(found, widths, ends, strict=True):
            grid[:, end - width : end] = rows.get(name, np.nan)
        columns[name] = grid.ravel().tolist() if grid.dtype == object else grid.ravel()
    days = np.repeat(np.array([day for day, _ in found], dtype="datetime64[D]"), widths)
    signal = pl.Series(signals).gather(np.repeat(np.arange(len(signals)), ends[-1]))
    return pl.DataFrame({"date": np.tile(days, len(signals)), "signal": signal, **columns})
