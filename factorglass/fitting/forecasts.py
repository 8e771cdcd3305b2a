"""The models behind a published date, and the explanation of its forecast."""

from datetime import date

import polars as pl

from factorglass.errors import StoreError, nearest
from factorglass.fitting.explanation_tables import averaged_models, shap_table
from factorglass.fitting.settings import SECTOR
from factorglass.models.model import Blend, Model
from factorglass.models.sample import Sample
from factorglass.samples.frames import as_sample
from factorglass.store.reader import Published


def published_model(
    study: Published, day: date, model: str, *, hindsight: bool = False
) -> tuple[Model | Blend, pl.DataFrame, Sample]:
    """The model that scored `day`, or with `hindsight` the one fitted to it; and its rows and inputs."""
    fits = [fit for fit in ([study.fitted_models(day)] if hindsight else study.forecast_models(day)) if fit]
    if not fits:
        raise StoreError(f"{study.manifest.name!r} has no {'fit' if hindsight else 'forecast'} for {day}.")
    models = averaged_models(fits, study.manifest.recipe["blend"])
    if model not in models:
        raise StoreError(f"{study.manifest.name!r} has no model {model!r}. {nearest(model, models)}")
    rows = study.table("features", [day]).collect()
    return models[model], rows, as_sample(rows, fits[0].features)


def forecast_shap(study: Published, day: date, model: str) -> pl.DataFrame:
    """Rows like those of `shap` that sum to the date's scores. A daily study's own table has none."""
    if study.manifest.recipe["windows"]["kind"] != "daily":
        stored = study.table("shap", [day]).filter(model=model).collect()
        if len(stored):
            return stored
    scorer, rows, sample = published_model(study, day, model)
    return shap_table(rows, sample, {model: scorer}, SECTOR in study.manifest.factors)[0]
