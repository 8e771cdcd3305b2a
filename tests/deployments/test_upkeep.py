"""`status`, `verify` and `clean` on a real store, and the runs that mend it."""

import re
from datetime import date

import pytest
from typer.testing import CliRunner

from configs.bound import changes_results, continued_recipe
from factorglass.errors import RunError, StoreError
from factorglass.store.manifest import DateRecord
from factorglass.store.store import Store
from factorglass_cli.main import app
from flows.backfill import backfill


@pytest.fixture
def cli(store):
    def invoke(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--store", str(store)], catch_exceptions=False)

    return invoke


def files_of(store):
    return {path for path in store.rglob("*") if path.is_file() and path.parent.name != "locks"}


def test_status_shows_gaps_stale_dates_and_freshness(tiny, store, cli, run_study, write_inputs):
    days = tiny.days
    run_study(store, tiny.recipe, start=days[8], end=days[9])
    shown = cli("status").output
    assert f"tiny: version 2, 7 dates from {days[0]} to {days[9]}" in shown
    assert f"Gaps: 3 dates ({days[5]} to {days[7]})" in shown
    assert "Stale: none" in shown
    assert "Freshness: 20 dates behind" in shown
    cli("ingest", write_inputs(tiny.corrected(days[9])))
    assert f"Stale: 2 dates ({days[8]} to {days[9]})" in cli("status").output  # day 8 through its label
    run_study(store, tiny.recipe, start=days[-1])
    assert "Freshness: up to date" in cli("status").output


def test_verify_finds_damage_and_the_rerun_that_it_names_mends_it(tiny, store, cli, run_study):
    opened = Store(store)
    manifest = opened.manifest("tiny")
    assert cli("verify").exit_code == 0
    truncated, altered = opened.path(manifest.tables["scores"][3]), opened.path(manifest.tables["shap"][1])
    truncated.write_bytes(truncated.read_bytes()[:-1])
    altered.write_bytes(altered.read_bytes().replace(b"linear", b"Linear"))
    opened.path(next(iter(manifest.models.values()))).unlink()
    found = cli("verify")
    assert found.exit_code == 1
    assert f"scores {tiny.days[3]}, version 1" in found.output
    assert f"shap {tiny.days[1]}, version 1" in found.output
    with pytest.raises(RunError, match=f"`scores` of {tiny.days[3]} is damaged"):
        run_study(store, tiny.recipe, start=tiny.days[20], end=tiny.days[20])
    start, end = re.search(r"--start (\S+) --end (\S+)", found.output).groups()
    run_study(store, tiny.recipe, start=start, end=end)
    assert cli("verify").exit_code == 0
    assert opened.manifest("tiny").tables == manifest.tables


def test_a_damaged_input_is_mended_by_ingesting_it_again(tiny, store, cli):
    opened = Store(store)
    opened.path(opened.manifest("inputs").tables["bars"][0]).write_bytes(b"PAR1")
    assert "factorglass ingest" in cli("verify").output
    cli("ingest", tiny.data)
    assert cli("verify").exit_code == 0


def test_a_damaged_manifest_stops_clean_and_a_rerun_loses_no_date(tiny, store, cli, run_study):
    latest = Store(store).manifest_path("tiny")
    latest.write_bytes(latest.read_bytes().replace(b'"rows":', b'"rows":1', 1))
    assert "versions/1.json over it" in cli("verify").output
    before = files_of(store)
    with pytest.raises(StoreError, match="Nothing was removed"):
        cli("clean", "--keep", 1)
    assert files_of(store) == before
    assert (
        list(run_study(store, tiny.recipe, start=tiny.days[4], end=tiny.days[4]).version.dates)
        == tiny.days[:5]
    )
    assert cli("verify").exit_code == 0


def test_clean_removes_only_what_no_kept_version_uses(tiny, store, cli, run_study, write_inputs):
    opened, span = Store(store), {"start": tiny.days[0], "end": tiny.days[4]}
    for revised in tiny.days[1:3]:
        run_study(store, tiny.recipe, data=write_inputs(tiny.corrected(revised)), **span)
    opened.manifest_path("tiny", 1).with_suffix(".keep").touch()
    (store / "tmp/notes.txt").touch()
    dropped, before = opened.manifest("tiny", 2).tables["exposures"][1], files_of(store)
    assert "Would remove 2 old versions" in cli("clean", "--keep", 1, "--dry-run").output
    assert files_of(store) == before
    cli("clean", "--keep", 1)
    assert opened.versions("tiny") == opened.versions("inputs") == [1, 3]
    assert not opened.path(dropped).exists()
    assert (store / "tmp/notes.txt").exists()
    assert cli("verify").exit_code == 0
    assert run_study(store, tiny.recipe, **span).computed == {}


def test_a_published_name_goes_on_with_its_own_recipe(tiny, store):
    opened = Store(store)
    for study in ("tiny", tiny.recipe):
        recipe = continued_recipe(opened, study, ["execution.workers=3", "seed=9"])
        assert (recipe.name, recipe.execution.workers) == ("tiny", 3)
        assert recipe.binding() == opened.manifest("tiny").recipe
    assert changes_results(["label.horizon=5"])
    assert not changes_results(["execution.device=cpu", "gate.max_tied=1"])


def test_a_backfill_publishes_a_variant_of_a_published_name(tiny, store):
    backfill(
        recipe="tiny",
        start=tiny.days[0],
        end=tiny.days[1],
        settings=["seed=9"],
        name="other",
        store=str(store),
    )
    opened = Store(store)
    assert opened.manifest("other").recipe == opened.manifest("tiny").recipe | {"seed": 9}
    assert opened.versions("tiny") == [1]


def test_flat_scores_do_not_replace_the_last_good_version(tiny, store, run_study):
    with pytest.raises(RunError, match="`xgboost` gives nearly every stock the same score"):
        run_study(
            store, tiny.recipe, "models.xgboost.gamma=1e9", replace=True, start=tiny.days[0], end=tiny.days[4]
        )
    assert Store(store).versions("tiny") == [1]


@pytest.mark.parametrize(("sampling", "behind"), [("month", 1), (5, 5), (1, 26)])
def test_freshness_follows_the_sampling(tiny, store, cli, sampling, behind):
    """The inputs end on 2021-03-19, so February is the one whole month after January's end."""
    opened, last = Store(store), date(2021, 1, 29) if sampling == "month" else tiny.days[3]
    older = {"dates": {last: DateRecord(inputs="")}, "missing": [], "input_digests": {"bars": "older"}}
    opened.publish(opened.manifest("tiny").model_copy(update=older | {"recipe": {"sampling": sampling}}))
    assert f"Freshness: {behind} date" in cli("status").output
