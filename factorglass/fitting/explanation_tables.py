"""The `shap` and `importance` tables of one date, and the models behind its forecast."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.explain.tree_importance import split_counts, total_gain
from factorglass.fitting.settings import BLEND, SECTOR, Fitting
from factorglass.models.model import Blend, Model, respond
from factorglass.models.sample import Sample
from factorglass.models.saving import ModelSet


def averaged_models(fits: Sequence[ModelSet], blend: Mapping[str, float]) -> dict[str, Model | Blend]:
    """Each model as the mean of its fits in several windows, and the blend of those if there are weights."""
    models = {name: Blend.average([fit.models[name] for fit in fits]) for name in fits[0].models}
    return models | ({BLEND: Blend([models[name] for name in blend], list(blend.values()))} if blend else {})


def for_each_model(keys: pl.DataFrame, models: Sequence[str]) -> pl.DataFrame:
    """The (date, code) rows once for each model, with its name."""
    names = pl.Series("model", models)[np.repeat(np.arange(len(models)), len(keys))]
    return pl.concat([keys[["date", "code"]]] * len(models), rechunk=True).hstack([names])


def predictions(models: Mapping[str, Model | Blend], sample: Sample) -> dict[str, Floats]:
    """Each model's scores. A blend of others among them costs only its sum."""
    margins: dict[Model | Blend, Floats] = {}
    for model in models.values():
        margins[model] = model.margin(sample, margins) if isinstance(model, Blend) else model.margin(sample)
    return {name: respond(model, margins[model]) for name, model in models.items()}


def shap_table(
    keys: pl.DataFrame, sample: Sample, models: Mapping[str, Model | Blend], with_sector: bool
) -> tuple[pl.DataFrame, dict[str, Floats]]:
    """The table for `sample`, whose date and code are in `keys`; and each model's mean absolute values."""
    columns = [*sample.features, *[SECTOR] * with_sector]
    values = np.empty((1 + len(columns), len(models), len(sample)), np.float32)
    sizes = {}
    for position, (name, model) in enumerate(models.items()):
        contributions, values[0, position] = model.contributions(sample)
        values[1:, position] = contributions.T[: len(columns)]
        sizes[name] = np.abs(contributions).mean(axis=0)
    series = [pl.Series(name, row.ravel()) for name, row in zip(["base", *columns], values, strict=True)]
    return for_each_model(keys, list(models)).hstack(series), sizes


def explanation_tables(
    keys: pl.DataFrame, sample: Sample, fits: Sequence[ModelSet], fitting: Fitting, with_sector: bool
) -> dict[str, pl.DataFrame]:
    """`shap` and `importance`, for the mean of the models in `fits`."""
    models = averaged_models(fits, fitting.blend)
    shap, sizes = shap_table(
        keys, sample, {name: models[name] for name in fitting.explained_names}, with_sector
    )
    columns = [*sample.features, *[SECTOR] * with_sector]
    importances = {
        (name, method): value
        for name, size in sizes.items()
        for method, value in {"shap": size, **fit_importances(fits, name)}.items()
    }
    importance = pl.DataFrame(
        {
            "date": keys["date"].new_from_index(0, len(importances) * len(columns)),
            "model": [name for name, _ in importances for _ in columns],
            "factor": columns * len(importances),
            "method": [method for _, method in importances for _ in columns],
            "value": np.concatenate([value[: len(columns)] for value in importances.values()]),
        }
    )
    return {"shap": shap, "importance": importance}


def fit_importances(fits: Sequence[ModelSet], name: str) -> dict[str, Floats]:
    """The importances that belong to the fit rather than to the explained date, as means over the windows."""
    found = {}
    if name in fits[0].permutation:
        found["permutation"] = np.mean([fit.permutation[name] for fit in fits], axis=0)
    models = [fit.models[name] for fit in fits if name in fit.models]
    if any(model.predictor.trees for model in models):
        for method, measure in (("gain", total_gain), ("splits", split_counts)):
            found[method] = np.mean([model.by_factor(measure(model.predictor)) for model in models], axis=0)
    return found
