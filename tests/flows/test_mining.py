import shutil
from datetime import date

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal

import factorglass
from factorglass.errors import InputError, RunError, SettingsError
from factorglass.formulas import compute
from factorglass.mining import MiningSettings, mine, mining_market
from factorglass.report import Chart, Choice
from factorglass.report.sections.mining import sections
from factorglass.simulation import simulate_market
from factorglass.store.store import Store
from tasks import mining as mining_tasks


def under(section, **settings):
    return [f"{section}.{name}={value}" for name, value in settings.items()]


SHORT_WINDOWS = under("windows", train_months=5, min_months=5, folds=1, fold_months=1)
SMALL = (
    "factors=[ht.return_1m, ht.std_1m]",
    "formulas.range=high / low",
    *under("mining", population=40, generations=2, rounds=2, horizon=5, admit_per_round=2, shortlist=10),
    "sampling=20",
    "label.horizon=5",
    *SHORT_WINDOWS,
    *under("models.forest", n_estimators=8, subsample=1, min_child_samples=20, grid="{max_depth: [2, 3]}"),
    *under("models.xgboost", n_estimators=8, min_child_weight=20),
    "portfolios=[]",
)
PORTFOLIOS = "portfolios=[{kind: top, top: 20, model: xgboost}, {kind: top, top: 20}]"
START, NEW_YEAR = date(2022, 11, 1), date(2023, 1, 1)


@pytest.fixture(scope="module")
def tables():
    return simulate_market(
        stocks=120, days=430, start=date(2021, 7, 1), signal=2, formula_effects=True
    ).tables


@pytest.fixture(scope="module")
def data(tables, write_inputs):
    return write_inputs(tables)


@pytest.fixture(scope="module")
def store(run_study, data, tmp_path_factory):
    """Scores the end of one year and the start of the next."""
    folder = tmp_path_factory.mktemp("mining") / "store"
    run_study(folder, "mining", *SMALL, PORTFOLIOS, "execution.workers=2", data=data, start=START)
    return folder


@pytest.fixture
def copied_store(store, tmp_path):
    return shutil.copytree(store, tmp_path / "copy")


def table(store, name):
    return factorglass.open(store).table("mining", name).collect()


def assert_same_where_it_has_rows(part, whole):
    for name in ("mined", "exposures", "scores"):
        found = table(part, name)
        assert len(found)
        expected = table(whole, name).filter(pl.col("date").is_in(found["date"].to_list()))
        assert_frame_equal(found, expected.select(found.columns), check_exact=True)


def test_each_year_has_the_pool_of_a_plain_search_on_its_first_date(store, tables):
    pools = table(store, "mined").partition_by("date")
    days = tables["bars"]["date"]
    assert [pool["date"][0] for pool in pools] == [
        days.filter(days.dt.year() == y).min() for y in (2022, 2023)
    ]
    settings = MiningSettings(**factorglass.open(store).published("mining").manifest.recipe["mining"])
    found = mine(mining_market(tables, pools[1]["date"][0], settings), settings, threads=1)
    assert pools[1].select("formula", "fitness").rows() == [(one.formula, one.fitness) for one in found]
    assert pools[1]["factor"][0] == "gp.2023_01"


def test_a_date_has_only_its_own_years_factors(store, tables):
    exposures = table(store, "exposures")
    for factor, formula, sign in table(store, "mined").select("factor", "formula", "sign").iter_rows():
        own = pl.col("date").dt.year() == int(factor[3:7])
        assert exposures.filter(~own)[factor].is_null().all()
        expected = compute({"expected": f"rank({sign} * ({formula}))"}, tables["bars"])
        both = exposures.filter(own).join(expected, ["date", "code"])
        np.testing.assert_allclose(both[factor].to_numpy(), both["expected"].to_numpy())


def test_shap_sums_to_the_score_and_each_model_reads_its_own_factors(store):
    shap = table(store, "shap")
    totals = shap.select("date", "code", "model", total=pl.sum_horizontal(cs.float()))
    both = totals.join(table(store, "scores"), ["date", "code", "model"], "full")
    np.testing.assert_allclose(both["total"], both["score"], atol=1e-5)
    mined, other = cs.starts_with("gp."), cs.starts_with("ht.", "range")
    for model, read, unread in (("forest", mined, other), ("xgboost", other, mined)):
        rows = shap.filter(model=model)
        assert np.nansum(np.abs(rows.select(read).to_numpy())) > 0
        assert np.nansum(np.abs(rows.select(unread).to_numpy())) == 0


def test_the_forest_learns_the_planted_formula(store):
    assert table(store, "ic_summary").filter(signal="forest", measure="rank_ic")["mean"].item() > 0.1


def test_a_rerun_does_nothing(run_study, copied_store):
    outcome = run_study(copied_store, "mining", *SMALL, PORTFOLIOS, start=START)
    assert not any(outcome.computed.values())
    assert outcome.version.version == 1


def test_the_evaluation_is_the_same_when_the_years_come_in_two_runs(run_study, store, data, tmp_path):
    run_study(tmp_path, "mining", *SMALL, data=data, start=START, end=NEW_YEAR)
    run_study(tmp_path, "mining", *SMALL, start=NEW_YEAR)
    for name in ("ic", "layers", "ic_summary"):
        assert_frame_equal(table(tmp_path, name), table(store, name), check_exact=True)


def test_the_version_keeps_both_years_work_on_a_shared_date(store):
    manifest = Store(store).manifest("mining")
    day = min(manifest.dates)
    assert manifest.artifacts[f"2022/exposures/{day}"] != manifest.artifacts[f"2023/exposures/{day}"]


def test_nothing_later_is_seen_and_neither_range_nor_workers_matter(
    run_study, store, tables, write_inputs, tmp_path
):
    day = table(store, "mined")["date"].max()
    run_study(tmp_path, "mining", *SMALL, "execution.workers=1", data=write_inputs(tables, day), start=day)
    assert table(tmp_path, "scores")["date"].unique().to_list() == [day]
    assert_same_where_it_has_rows(tmp_path, store)


def test_a_broken_search_resumes(run_study, store, data, tmp_path, monkeypatch):
    advance, steps = mining_tasks.advance, []

    def breaking(ground, target, state, scores):
        steps.append((state.round, state.generation))
        if len(steps) == 3:
            raise MemoryError
        return advance(ground, target, state, scores)

    monkeypatch.setattr(mining_tasks, "advance", breaking)
    with pytest.raises(RunError, match="2023 round 2 generation 1"):
        run_study(tmp_path, "mining", *SMALL, data=data, start=NEW_YEAR)
    outcome = run_study(tmp_path, "mining", *SMALL, start=NEW_YEAR)
    assert steps == [(1, 1), (1, 2), (2, 1), (2, 1), (2, 2)]
    assert outcome.computed["fitness"] == 1
    assert_same_where_it_has_rows(tmp_path, store)


def test_a_correction_never_gives_one_name_two_formulas(run_study, copied_store, tables, write_inputs):
    before, last = table(copied_store, "mined"), table(copied_store, "scores")["date"].max()
    shares = cs.by_name("float_shares", "free_shares") / (1 + pl.int_range(pl.len()) % 7)
    corrected = write_inputs({"bars": tables["bars"].with_columns(shares)})
    with pytest.raises(SettingsError, match="Restate the whole year"):
        run_study(copied_store, "mining", *SMALL, PORTFOLIOS, data=corrected, start=last)
    assert_frame_equal(table(copied_store, "mined"), before)


def test_an_update_keeps_the_published_formulas(run_study, copied_store):
    outcome = run_study(copied_store, "mining", *SMALL, PORTFOLIOS, start=date(2022, 9, 1), append=True)
    assert outcome.computed["scores"]
    assert not any("search" in slot for slot in outcome.computed)


def test_a_year_without_formulas(run_study, data, tmp_path):
    barren = (*SMALL, "mining.least_z=100")
    with pytest.raises(InputError, match="admitted 0 formulas, which leaves the model 'forest' nothing"):
        run_study(tmp_path, "mining", *barren, data=data, start=NEW_YEAR)
    run_study(tmp_path, "mining", *barren, "models.forest.factors=['*']", start=NEW_YEAR)
    assert table(tmp_path, "mined").is_empty()
    assert "No search admitted" in sections(factorglass.open(tmp_path).published("mining"))[0].finding


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ("mining.horizon=60", InputError, "Too little history: mining on 2022-01-0"),
        ("windows.retrain_months=[7]", SettingsError, "across the new year"),
        ("windows.average=2", SettingsError, "across the new year"),
        ("formulas={gp.own: close}", SettingsError, "Rename 'gp.own'"),
    ],
)
def test_what_cannot_be_mined_is_refused(run_study, copied_store, change, error, message):
    with pytest.raises(error, match=message):
        run_study(copied_store, "mining", *SMALL, change, name="other", start=START)


def test_the_report_has_a_card_for_each_factor_and_pairs_the_portfolios(store):
    adds, factors = sections(factorglass.open(store).published("mining"))
    pair = adds.blocks[-1].rows.row(0, named=True)
    excess = dict(table(store, "portfolio_summary").filter(figure="annual_excess").drop("figure").rows())
    assert pair["annual_excess_added"] == excess["blend: top 20"] - excess["xgboost: top 20"]
    cards = next(block for block in factors.blocks if isinstance(block, Choice)).options
    for factor, formula in table(store, "mined").select("factor", "formula").iter_rows():
        heading, *charts = cards[factor]
        assert formula in heading.title
        assert [type(chart) for chart in charts] == [Chart, Chart]


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("daily", ()),
        (
            "monthly-xgboost",
            (*SHORT_WINDOWS, "models.xgboost.grid={}"),
        ),
    ],
)
def test_a_users_formula_is_a_factor_in_any_recipe(run_study, data, tables, tmp_path, recipe, changes):
    text, start = "ts_corr(close, turn, 20)", date(2023, 1, 30)
    own = ("factors=[ht.std_1m]", f"formulas.mine={text}")
    run_study(tmp_path, recipe, *changes, *own, data=data, start=start, end=date(2023, 1, 31))
    study = factorglass.open(tmp_path).published(recipe)
    both = study.table("exposures").collect().join(compute(text, tables["bars"]), ["date", "code"])
    assert both["mine"].is_not_null().mean() > 0.5
    assert both["mine"].equals(both[text])
    assert study.table("shap").collect()["mine"].abs().sum() > 0
