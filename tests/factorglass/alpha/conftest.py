import numpy as np
import pytest

from factorglass.alpha.settings import Alpha
from factorglass.fitting.dataset import Dataset
from factorglass.fitting.settings import Fitting
from factorglass.fitting.trials import Hardware, Trials
from factorglass.fitting.window_fit import WindowFitter
from factorglass.models.sample import Sample
from factorglass.models.settings import ModelSpec
from factorglass.windows.settings import Windows
from factorglass.windows.splits import split_dates

FEATURES = ("old", "new", "echo", "noise")
MONTH = np.timedelta64(30, "D")
WINDOWS = Windows("rolling", folds=3, fold_style="blocks")


@pytest.fixture(scope="session")
def make_panel():
    """`new` is independent alpha with gaps. `echo` predicts only by resembling the base factor, `old`."""

    def make(dates=36, stocks=200, seed=0, signal=0.3):
        chance, rows = np.random.default_rng(seed), dates * stocks
        old, new, other, noise, error = chance.standard_normal((5, rows))
        label = signal * (old + new) + error
        new[chance.random(rows) < 0.2] = np.nan
        X = np.asfortranarray(np.column_stack([old, new, 0.8 * old + 0.6 * other, noise]), np.float32)
        days = np.repeat(np.datetime64("2020-01-01") + MONTH * np.arange(dates), stocks)
        return Dataset(Sample.without_sectors(FEATURES, X), label, days, days + MONTH, np.zeros(rows))

    return make


@pytest.fixture(scope="session")
def trials_of():
    return lambda data: Trials(data, split_dates(data.days, data.label_ends, WINDOWS), 0, Hardware())


@pytest.fixture(scope="session")
def fit_models(trials_of):
    """`fit_models(data, name=spec, ...)`: the saved models, with an ICIR base model on `old` if `alpha`."""

    def fit(data, alpha=False, daily_percent=True, **models):
        if alpha:
            models = {"base": ModelSpec("icir", factors=("base",), expected_return=True), **models}
        fitting = Fitting(
            models, WINDOWS, alpha=Alpha(("old",)) if alpha else None, daily_percent=daily_percent
        )
        return WindowFitter(trials_of(data), fitting).fit().saved

    return fit
