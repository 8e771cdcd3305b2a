import numpy as np
import polars as pl
import pytest
from scipy import stats

import factorglass
from factorglass.errors import SettingsError, StoreError
from factorglass.evaluation.comparison import compare
from factorglass.evaluation.headline import headline
from factorglass.evaluation.recipe import label_overlap
from factorglass.evaluation.significance import mean_interval
from factorglass.report.comparison import render_comparison

VARIANTS = {
    "weak": ["models={linear: {kind: linear, alpha: 100000}, ranker: {kind: linear, target: rank}}"],
    "sectors": ["models={linear: {kind: linear, sectors: [1], alpha: 50}, other: {kind: linear, alpha: 9}}"],
    "reseeded": ["seed=1"],
    "weekly": ["label.horizon=3"],
}


@pytest.fixture(scope="module")
def studies(run_study, write_inputs, small_market, small_market_days, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    recipe, store, data = folder / "small.yaml", folder / "store", write_inputs(small_market.tables)
    recipe.write_text("factors: [wp.size, wp.lagretn]\nmodels: {linear: {kind: linear}}")
    for name, changes in VARIANTS.items():
        start = small_market_days[-16 if name == "weak" else -13]
        run_study(store, str(recipe), *changes, data=data if name == "weak" else None, name=name, start=start)
    return {name: factorglass.open(store).published(name) for name in VARIANTS}


def test_an_interval_is_students():
    values = np.random.default_rng(0).normal(-0.3, 1, 40)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    np.testing.assert_allclose(mean_interval(values, 1), (values.mean(), *expected))
    assert np.isnan(mean_interval(values[:1], 1)[1])


def test_overlap_follows_the_label(studies):
    assert (label_overlap(studies["weak"]), label_overlap(studies["weekly"])) == (1, 3)


def test_figures_equal_the_studys_own_where_all_is_shared(studies):
    found = compare([studies["weak"], studies["sectors"]])
    assert len(found.dates) == 12
    own = found.summary.filter(study="sectors").join(headline(studies["sectors"]), "model")
    assert own.select("model", "against").rows() == [("linear", "linear"), ("other", "ranker")]
    for column in ("explained", "rank_ic", "ic_ir"):
        np.testing.assert_allclose(own[column], own[f"{column}_right"], rtol=1e-6)


def test_the_difference_is_the_paired_one_over_dates(studies):
    found = compare([studies["weak"], studies["sectors"]])
    weak, sectors = (
        studies[name]
        .table("errors", found.dates)
        .filter(model="linear", split="test")
        .select(pl.col("squared_error") / pl.col("stocks"))
        .collect()
        .to_series()
        for name in ("weak", "sectors")
    )
    row = found.summary.filter(study="sectors", model="linear").row(0, named=True)
    np.testing.assert_allclose(
        (row["low"], row["high"]), stats.ttest_rel(sectors, weak).confidence_interval()
    )
    assert row["high"] < 0
    by_date = found.errors.filter(study="sectors", model="linear")
    np.testing.assert_allclose(by_date["difference"], sectors - weak)
    assert (by_date["low"] < by_date["difference"]).all()


def test_a_model_of_ranks_gets_no_test_error(studies):
    pair = [studies["weak"], studies["sectors"]]
    found = compare(pair)
    assert found.summary.filter(model="ranker")["explained"].to_list() == [None]
    assert "learn another scale: weak: ranker" in render_comparison(pair, found)


def test_only_stocks_that_both_studies_held_out_are_tested(studies):
    pair = [studies["sectors"], studies["reseeded"]]
    first, second = (one.table("fitted").filter(model="linear", split="test").collect() for one in pair)
    shared = len(first.join(second, ["date", "code"]))
    assert 0 < shared < len(first) / 2
    assert compare(pair).errors.filter(study="reseeded")["stocks"].sum() == shared


def test_different_labels_get_no_difference_and_a_plain_warning(studies):
    pair = [studies["weak"], studies["weekly"]]
    found = compare(pair)
    assert not found.same_labels
    assert found.summary.select("difference", "ic_gain").null_count().row(0) == (3, 3)
    page = render_comparison(pair, found)
    assert "The labels differ: weak predicts the return from the next open over 1 trading day" in page


def test_one_study_or_no_shared_date_is_refused(studies):
    for few in ([studies["weak"]], [studies["weak"]] * 2):
        with pytest.raises(SettingsError, match="at least two"):
            compare(few)
    weak = studies["weak"]
    early = weak.manifest.model_copy(update={"dates": dict(list(weak.manifest.dates.items())[:2])})
    with pytest.raises(StoreError, match=r"share no date.*weak has 20"):
        compare([type(weak)(weak.store, early), studies["sectors"]])


def test_the_command_prints_and_writes_a_page(studies, command):
    store = studies["weak"].store
    done = command("compare", "weak", "sectors", "--store", store.root)
    assert done.returncode == 0, done.stderr
    assert all(words in done.stdout for words in ("Simulated", "12 shared dates", "RankIC", "95% interval"))
    assert "weak and sectors compared" in store.report_path("weak vs sectors").read_text(encoding="utf-8")
