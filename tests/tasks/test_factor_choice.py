import polars as pl
import pytest

from configs.load import load_recipe
from factorglass.errors import InputError, SettingsError
from tasks.study import resolve_study


def panel(*names):
    numbers = dict.fromkeys(("forward_return", *names), pl.Float64)
    return {"exposures": pl.DataFrame(schema={"date": pl.Date, "code": pl.String, **numbers})}


def study(inputs, *changes):
    return resolve_study(load_recipe("analyst", changes), inputs)


def test_raw_inputs_take_the_first_alternatives(small_market):
    found = study(small_market.tables)
    assert found.recipe.alpha.base == ("base.ROE", "base.ROE_change", "ht.ln_capital^2")
    assert len(found.features) == 26


def test_a_panel_takes_the_later_ones():
    found = study(panel("CON_EP", "EP", "ROE_q", "ROE_G_q", "ln_capital"))
    assert found.features == ["CON_EP", "ROE_q", "ROE_G_q", "ln_capital^2"]
    assert study(panel("CON_EP", "ROE_q"), "alpha.base=[ROE_q]").recipe.label.daily_percent is False


def test_a_column_keeps_its_own_odd_name():
    found = study(panel("a|b", "c^2", "c"), "factors=['a|b']", "alpha.base=[c^2]")
    assert (found.features, found.recipe.alpha.base) == (["a|b", "c^2"], ("c^2",))


def test_a_formula_can_be_a_base_factor_or_be_squared(small_market):
    found = study(small_market.tables, "formulas.mine=ts_sum(turn,5)", "alpha.base=[mine, mine^2]")
    assert [factor.name for factor in found.computed_factors()][-2:] == ["mine^2", "mine"]


def test_of_two_names_for_one_quantity_the_base_keeps_its_own(small_market):
    found = study(small_market.tables, "factors=[wp.ROE, wp.size]", "alpha.base=[ht.ROE_ttm]")
    assert found.features == ["wp.size", "ht.ROE_ttm"]


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ([], InputError, r"base\.ROE needs statements\.net_profit.*alpha\.base="),
        (["alpha.base=[olde]"], SettingsError, "no factor matches 'olde'.*old"),
        (["alpha.base=[olde^2]"], SettingsError, "no 'olde' to square"),
        (["alpha.base=[old, new]"], InputError, "factors beside the base"),
        (["alpha.base=[old]", "alpha.base_model=bass"], SettingsError, "names no model"),
        (["alpha.base=[old]", "models.linear.expected_return=false"], SettingsError, "added up"),
        (["alpha.base=[old]", "models.linear.against=[nwe]"], SettingsError, "against"),
    ],
)
def test_mistakes_are_named(changes, error, message):
    with pytest.raises(error, match=message):
        study(panel("old", "new"), *changes)
