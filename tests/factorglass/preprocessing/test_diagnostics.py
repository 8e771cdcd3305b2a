from datetime import date

import numpy as np
import polars as pl
import pytest

from factorglass.preprocessing.diagnostics import diagnose

FACTORS = ["smooth", "tied", "gappy", "constant", "empty"]


@pytest.fixture(scope="module")
def rows():
    chance = np.random.default_rng(0)
    smooth = chance.normal(size=400)
    return pl.DataFrame(
        {
            "date": [date(2013, 1, 4)] * 200 + [date(2013, 1, 7)] * 200,
            "code": [f"{n:06}" for n in range(200)] * 2,
            "smooth": smooth,
            "tied": np.round(smooth + chance.normal(size=400)),
            "gappy": pl.Series(np.where(np.arange(400) < 50, np.nan, -smooth), nan_to_null=True),
            "constant": 1.0,
            "empty": pl.Series([None] * 400, dtype=pl.Float64),
            "label": smooth + np.repeat([5, -5], 200),
        }
    )


def diagnosed(rows):
    return diagnose(rows, rows.drop("label"), rows.select("date", "code", "label"), FACTORS)


def test_coverage_and_quartiles(rows):
    found = diagnosed(rows)
    assert found.coverage.tolist() == [[1, 1], [1, 1], [0.75, 1], [1, 1], [0, 0]]
    np.testing.assert_allclose(found.quartiles[2, 0], np.nanquantile(rows["gappy"][:200], [0.25, 0.5, 0.75]))
    assert [one.shares.sum().round(9) for one in found.before] == [1, 1, 1, 1, 0]


def test_correlations_equal_pandas_on_ranks_within_each_date(rows):
    by_date = rows.drop("code").to_pandas().groupby("date")
    expected = ((by_date.rank() - 0.5) / by_date.transform("count")).corr()
    np.testing.assert_allclose(diagnosed(rows).correlation, expected, atol=1e-9)


def test_the_label_rises_through_the_tenths_whatever_the_market_did(rows):
    smooth, _, gappy, constant, empty = diagnosed(rows).label_by_group
    assert (np.diff(smooth) > 0).all() and (np.diff(gappy) < 0).all()
    assert abs(smooth.mean()) < 1e-9
    assert (np.isfinite(constant).sum(), np.isfinite(empty).sum()) == (1, 0)


def test_row_order_changes_nothing(rows):
    shuffled = diagnosed(rows.sample(fraction=1, shuffle=True, seed=1))
    np.testing.assert_array_equal(shuffled.correlation, diagnosed(rows).correlation)


def test_without_labels_only_the_label_is_undefined(rows):
    found = diagnose(rows, rows, None, FACTORS[:2])
    assert np.isnan(found.correlation[-1]).all() and np.isfinite(found.correlation[:2, :2]).all()
