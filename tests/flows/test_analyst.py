from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import factorglass
from factorglass.fitting.forecasts import published_model
from factorglass.report.sections import alpha
from factorglass.simulation import simulate_exposures, simulate_market

KEY = ["date", "code", "model"]
LIGHT = (
    "models.lightgbm.n_estimators=20",
    "models.lightgbm.grid={max_depth: [2, 3]}",
    "windows.train_months=12",
)
FROM_REPORTS = (
    *LIGHT,
    "sampling=20",
    "models.lightgbm.min_child_samples=20",
    "models.lightgbm.match=spread",
    "models.linear.decorrelate_within=date",
)
START, CUT = date(2022, 6, 1), date(2022, 7, 28)


def published(run_study, folder, data, *changes, **options):
    run_study(folder / "store", "analyst", *changes, data=data, **options)
    return factorglass.open(folder / "store").published("analyst")


@pytest.fixture(scope="module")
def market():
    return simulate_market(stocks=80, days=420).tables


@pytest.fixture(scope="module")
def from_reports(run_study, write_inputs, market, tmp_path_factory):
    return published(
        run_study, tmp_path_factory.mktemp("raw"), write_inputs(market), *FROM_REPORTS, start=START
    )


@pytest.fixture(scope="module")
def from_panel(run_study, write_inputs, tmp_path_factory):
    """The first and third simulated factors are the base. The second is new alpha, and `CON_echo` is not."""
    panel = simulate_exposures(stocks=400, months=24).tables["exposures"]
    panel = panel.select(
        *("date", "code", "forward_return"),
        ROE_q="simulated_01",
        ROE_G_q="simulated_05",
        ln_capital="simulated_03",
        CON_new="simulated_02",
        CON_echo=pl.col("simulated_01") + 0.5 * pl.col("simulated_06"),
    )
    return published(run_study, tmp_path_factory.mktemp("panel"), write_inputs({"exposures": panel}), *LIGHT)


def test_planted_alpha_survives_and_the_base_does_not(from_panel):
    summary = from_panel.table("alpha_summary").collect().rows_by_key("model", named=True, unique=True)
    for model in ("linear", "lightgbm"):
        assert summary[f"{model}-raw"]["base_correlation"] > 0.4
        assert abs(summary[model]["base_correlation"]) < 0.15
        assert summary[model]["ic"] > 0.1
    assert summary["blend"]["increment_return"] > 0
    assert summary["base"]["realised_over_expected"] == pytest.approx(1, abs=0.2)


def test_a_square_is_of_the_standardised_factor(from_panel):
    means = from_panel.table("exposures").group_by("date").agg(pl.col("ln_capital^2").mean()).collect()
    assert means["ln_capital^2"].to_list() == pytest.approx([1] * len(means), abs=0.01)


@pytest.mark.parametrize("source", ["from_panel", "from_reports"])
def test_every_score_is_explained_and_reported(source, request):
    study = request.getfixturevalue(source)
    totals = study.table("shap").select(*KEY, score=pl.sum_horizontal(pl.exclude(KEY)).cast(pl.Float64))
    assert_frame_equal(totals, study.table("scores"), check_row_order=False, abs_tol=1e-5)
    assert [section.title for section in alpha.sections(study)][:2] == [
        "New alpha",
        "Increment over the base",
    ]


def test_each_date_is_adjusted_and_the_saved_model_gives_the_same_scores(from_reports):
    scores = from_reports.table("scores").collect()
    spreads = scores.filter(model="lightgbm").group_by("date").agg(pl.col("score").std(ddof=0))["score"]
    assert spreads.min() == pytest.approx(spreads.max()) and spreads.min() > 0
    correlations = from_reports.table("alpha_dates").filter(model="linear").collect()["base_correlation"]
    assert correlations.abs().max() < 1e-6
    day = scores["date"].max()
    model, _, sample = published_model(from_reports, day, "blend")
    assert model.margin(sample) == pytest.approx(scores.filter(date=day, model="blend")["score"].to_numpy())


def test_a_portfolio_with_the_base_trades_and_explains_the_sum(from_reports):
    name = "blend + base: long-short (on paper)"
    weights = from_reports.table("portfolio_weights").filter(strategy=name).collect()
    first = weights.filter(date=weights["date"].min())
    scores = from_reports.table("scores").filter(pl.col("model").is_in(["blend", "base"]))
    summed = first.join(
        scores.group_by("date", "code").agg(total=pl.sum("score")).collect(), ["date", "code"]
    )
    assert summed["score"].to_list() == pytest.approx(summed["total"].to_list())
    parts = from_reports.table("portfolio_attribution").filter(strategy=name, date=first["date"][0]).collect()
    traded = next(block for block in alpha.sections(from_reports)[1].blocks if block.title == "Traded")
    assert traded.rows["strategy"].to_list() == [name]
    assert parts["portfolio"].sum() == pytest.approx(summed["weight"].dot(summed["total"]), rel=1e-4)


def test_no_look_ahead(from_reports, run_study, write_inputs, market, tmp_path):
    cut = published(run_study, tmp_path, write_inputs(market, until=CUT), *FROM_REPORTS, start=START)
    assert max(cut.manifest.dates) >= date(2022, 7, 1)
    for table in ("exposures", "scores"):
        assert_frame_equal(
            cut.table(table), from_reports.table(table).filter(pl.col("date") <= CUT), check_exact=True
        )
