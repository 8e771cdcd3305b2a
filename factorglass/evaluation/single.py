"""One table of `evaluate_dates` at a time. Each function takes that one's arguments and options."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from factorglass.evaluation.dates import evaluate_dates
from factorglass.evaluation.panel import Frame


def neutralised_ic(frame: Frame, signals: Sequence[str], **options: Any) -> pl.DataFrame:
    """The `ic` table: IC and RankIC, before and after neutralising on `level1`, `log_size` and `styles`."""
    return _only("ic", frame, signals, options)


def auc_and_accuracy(frame: Frame, signals: Sequence[str], **options: Any) -> pl.DataFrame:
    """The `auc` table: how well each signal tells a date's best stocks from its worst."""
    return _only("auc", frame, signals, options)


def ic_by_group(frame: Frame, signals: Sequence[str], **options: Any) -> pl.DataFrame:
    """The `group_ic` table: RankIC, mean signal and mean label by industry and by size."""
    return _only("group_ic", frame, signals, options)


def signal_decay(frame: Frame, signals: Sequence[str], **options: Any) -> pl.DataFrame:
    """The `decay` table: RankIC and autocorrelation of signals that are `lags` dates old."""
    return _only("decay", frame, signals, options)


def predicted_against_realised(frame: Frame, signals: Sequence[str], **options: Any) -> pl.DataFrame:
    """The `calibration` table: mean signal and mean label in each layer."""
    return _only("calibration", frame, signals, options)


def layer_returns(frame: Frame, signals: Sequence[str], **options: Any) -> pl.DataFrame:
    """The `layers` table: each layer's return, costs and turnover. Empty without `holding_return`."""
    return _only("layers", frame, signals, options)


def _only(table: str, frame: Frame, signals: Sequence[str], options: dict[str, Any]) -> pl.DataFrame:
    return evaluate_dates(frame, signals, tables=[table], **options)[table]
