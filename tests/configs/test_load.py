import pytest

from configs.load import MAX_BYTES, load_recipe, shipped_names
from factorglass.errors import SettingsError

MINE = "extends: daily\nlabel:\n  horizon: 5\nmodels:\n  xgboost: {max_depth: 2}\n  lightgbm: null\n"


@pytest.fixture
def load_text(tmp_path):
    def load(text, encoding="utf-8"):
        path = tmp_path / "my study.yaml"
        path.write_bytes(text.encode(encoding))
        return load_recipe(str(path))

    return load


def test_every_promised_recipe_is_shipped_and_valid():
    promised = {"daily", "daily-plain", "rolling", "monthly-xgboost", "selection", "mining", "analyst"}
    assert {load_recipe(name).name for name in shipped_names()} == promised


def test_a_file_changes_only_what_it_names(load_text):
    recipe = load_text(MINE)
    assert recipe.name == "my-study"
    changes = ["label.horizon=5", "models.xgboost.max_depth=2", "models.lightgbm=null"]
    assert recipe.binding() == load_recipe("daily", changes).binding()
    assert list(recipe.models) == ["linear", "xgboost"] and recipe.models["xgboost"].boost_from == "linear"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_recipe(load_text, encoding):
    assert load_text(f"# 我的研究\n\n{MINE}".replace("\n", "\r\n"), encoding) == load_text(MINE)


def test_an_inherited_blend_goes_with_its_members_but_a_mistyped_one_is_refused(load_text):
    assert load_recipe("daily").blend
    assert load_text(MINE).blend == load_recipe("daily", ["pruning.method=none"]).blend == {}
    with pytest.raises(SettingsError, match="names no model"):
        load_text("extends: daily-plain\nblend: {lineer: 1}\n")


def test_operational_settings_do_not_bind_a_name():
    assert load_recipe("daily", ["execution.workers=3"], "other").binding() == load_recipe("daily").binding()


@pytest.mark.parametrize(
    "change, message",
    [
        ("sed=1", "Unknown setting `sed`. Nearest: seed"),
        ("models.xgboost.Max_Depth=3", "Unknown setting `models.xgboost.Max_Depth`. Nearest: max_depth"),
        ("label.horizon=0", "`label.horizon` is '0'"),
        ("preprocessing.scale=z", "`preprocessing.scale` is 'z', and should be 'keep', 'zscore'"),
        ("models.linear.max_depth=3", "`max_depth` is no setting of a linear model"),
        ("models.xgboost.learning_rate=.nan", "learning_rate"),
        ("models.xgboost.grid={max_depth: [3, 99]}", "`models.xgboost.grid.max_depth` has 99"),
        ("models.linear=null", "boost_from"),
        ("models.forrest=null", "no 'forrest' to take out"),
        ("blend={lineer: 1}", "Nearest: linear"),
        ("factors=wp.size", "a list"),
        ("seed", "key=value"),
    ],
)
def test_a_mistake_names_its_setting(change, message):
    with pytest.raises(SettingsError) as caught:
        load_recipe("daily", [change])
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "text, message",
    [
        ("extends: daily\nseed: 1\nseed: 2\n", "line 3: `seed` is set twice"),
        ("extends: daily\nlabel:\n\thorizon: 5\n", "line 3"),
        ("a: &a [1]\nb: [*a, *a]\n", "alias"),
        ("seed: " + "[" * 5000, "nests deeper"),
        ("#" * (MAX_BYTES + 1), "bytes"),
        ("extends: my study.yaml\n", "circle"),
        ("seed: !!python/object/apply:os.getpid []\n", "not valid YAML"),
        ("", "must hold settings"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_cause(load_text, text, message):
    with pytest.raises(SettingsError) as caught:
        load_text(text)
    assert message in str(caught.value)
