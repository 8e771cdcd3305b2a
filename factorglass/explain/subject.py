"""Pair a user's model with a user's table: by column name where both have names, else by position."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorglass.arrays import Floats
from factorglass.errors import InputError, SettingsError, nearest
from factorglass.trees.fitted import FittedModel
from factorglass.trees.nodes import Columns, as_columns
from factorglass.trees.readers import read_model

Feature = int | str
Levels = Mapping[int, Sequence[Any]]


@dataclass(frozen=True, eq=False)
class Subject:
    """A model and the rows to explain, with the model's features put in the table's order."""

    model: FittedModel
    X: Columns  # (rows, features), Fortran order; NaN at gaps, and codes for categories
    names: list[str]
    levels: Levels  # the labels of each categorical column's codes

    def position(self, feature: Feature) -> int:
        """The column of a feature that is given by name or by number."""
        if isinstance(feature, str) and feature in self.names:
            return self.names.index(feature)
        if isinstance(feature, int | np.integer) and 0 <= feature < len(self.names):
            return int(feature)
        raise SettingsError(f"There is no feature {feature!r}. {nearest(str(feature), self.names)}")

    @property
    def model_columns(self) -> list[int]:
        """The column of each feature, in the order that the model was fitted with."""
        return _places(self.model, self.names)

    def encoded(self, column: int, values: Any) -> Columns:
        """Values of one feature, as they would stand in X."""
        if column in self.levels:
            values = _codes(list(values), self.levels[column])
        return _numeric(values, self.X.dtype, self.model.missing, "The grid")


def subject_of(model: Any, X: Any, *, background: Any = None, least_rows: int = 1) -> Subject:
    """X is an array or a pandas or Polars frame. A library's linear model is centred on background or X."""
    fitted = read_model(model)
    levels: Levels = {}
    X = X.collect() if hasattr(X, "collect") else X
    if hasattr(X, "columns"):
        names = [str(name) for name in X.columns]
        places = _places(fitted, names)
        array, levels = _frame_values(X, fitted, places)
        if places != sorted(places):
            outputs = [output.widened(np.array(places), len(places)) for output in fitted.outputs]
            fitted = replace(fitted, outputs=outputs)
    else:
        array, names = np.asarray(X), fitted.names()
    # LightGBM, too, rounds an array of integers to float32.
    rounded = array.dtype.kind != "f" and array.dtype != object and fitted.outputs[0].trees is not None
    single = fitted.rounds_inputs or array.dtype == np.float32 or (rounded and not hasattr(X, "columns"))
    array = _numeric(array, np.float32 if single else np.float64, fitted.missing, "X")
    array = as_columns(array, fitted.n_features).T
    if len(array) < least_rows:
        raise InputError(f"X has {len(array)} rows, and this needs at least {least_rows}.")
    if fitted.lacks_centre:
        fitted = replace(fitted, feature_names=names if hasattr(X, "columns") else fitted.feature_names)
        fitted = _centred(fitted, array if background is None else _background(fitted, background, names))
    return Subject(fitted, array, names, levels)


def moments(X: Columns) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation over its finite values; zeros for a column with none."""
    known = np.isfinite(X)
    counts = np.maximum(known.sum(axis=0), 1)
    # Measured from one of its own values, a constant column's deviation is exactly 0.
    origin = (
        np.nan_to_num(X[known.argmax(axis=0), np.arange(X.shape[1])], posinf=0, neginf=0) if len(X) else 0
    )
    offsets = np.where(known, np.subtract(X, origin, dtype=np.float64), 0.0)
    shift = offsets.sum(axis=0) / counts
    variance = np.einsum("ij,ij->j", offsets, offsets) / counts - shift**2
    return origin + shift, np.sqrt(np.maximum(variance, 0))


def _numeric(values: Any, dtype: Any, missing: float, what: str) -> Columns:
    try:
        with np.errstate(over="ignore"):
            array = np.asarray(values, dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a dense table of numbers: {error}") from error
    return array if np.isnan(missing) else np.where(array == array.dtype.type(missing), np.nan, array)


def _places(fitted: FittedModel, names: list[str]) -> list[int]:
    """The table's column for each of the model's features."""
    if fitted.feature_names is None:
        return list(range(len(names)))
    # LightGBM keeps names with underscores for spaces.
    column = {name.replace(" ", "_"): at for at, name in enumerate(names)} | {
        n: at for at, n in enumerate(names)
    }
    if absent := [name for name in fitted.feature_names if name not in column]:
        raise InputError(f"X lacks the model's {', '.join(absent[:10])}. {nearest(absent[0], names)}")
    places = [column[name] for name in fitted.feature_names]
    if extra := [names[at] for at in sorted(set(range(len(names))) - set(places))]:
        raise InputError(f"X has columns that the model wasn't fitted on: {', '.join(extra[:10])}.")
    return places


def _frame_values(frame: Any, fitted: FittedModel, places: list[int]) -> tuple[Any, Levels]:
    """A pandas or Polars frame as an array, with categories coded as they were in training."""
    kinds = [str(dtype).lower() for dtype in frame.dtypes]
    if all(kind in ("float32", "float64") for kind in kinds) and all(map(_is_plain, frame.dtypes)):
        return frame.to_numpy(), {}
    labelled = [at for at in places if kinds[at].startswith(("categor", "enum"))]
    if isinstance(fitted.levels, Mapping):
        levels = {places[at]: labels for at, labels in fitted.levels.items() if places[at] in labelled}
    else:
        levels = dict(zip(labelled, fitted.levels, strict=False))
    if len(levels) != len(labelled) or (labelled and len(labelled) != len(fitted.levels)):
        raise InputError("X's categorical columns aren't those whose labels the model kept from training.")
    array = np.empty((len(frame), len(kinds)), order="F")
    for at, name in enumerate(frame.columns):
        series = frame[name]
        if at in levels:
            array[:, at] = _codes(series.to_list(), levels[at])
        elif kinds[at].startswith(("date", "time", "dura")):
            raise InputError(f"The column {name} holds times, not numbers.")
        else:
            values = (
                series.to_numpy(object, na_value=np.nan) if hasattr(series, "iloc") else series.to_numpy()
            )
            array[:, at] = _numeric(values, np.float64, np.nan, f"The column {name}")
    return array, levels


def _is_plain(dtype: Any) -> bool:
    """False for pandas' nullable types, whose gaps aren't NaN."""
    return not hasattr(dtype, "na_value")


def _codes(values: list[Any], labels: Sequence[Any]) -> Floats:
    code = {label: at for at, label in enumerate(labels)}
    return np.array([code.get(value, np.nan) for value in values], np.float64)


def _background(fitted: FittedModel, background: Any, names: list[str]) -> Columns:
    """The background's values, with its columns in the order of `names`."""
    other = subject_of(replace(fitted, lacks_centre=False), background)
    if fitted.feature_names is None:
        return other.X
    return other.X[:, [other.position(name) for name in names]]


def _centred(fitted: FittedModel, background: Columns) -> FittedModel:
    centre = moments(background)[0]
    outputs = [
        replace(output, intercept=output.intercept + float(centre @ output.coefficients), centre=centre)
        for output in fitted.outputs
    ]
    return replace(fitted, outputs=outputs, lacks_centre=False)
