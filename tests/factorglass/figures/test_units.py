from types import SimpleNamespace

from factorglass.evaluation.recipe import learns_return, main_model
from factorglass.figures import units

MODELS = {
    "up": {"kind": "linear", "target": "class"},
    "size": {"kind": "linear", "target": "return"},
    "size-rank": {"kind": "xgboost", "target": "rank"},
}


def study_of(blend):
    recipe = {"models": MODELS, "blend": blend, "label": {"daily_percent": True}}
    return SimpleNamespace(manifest=SimpleNamespace(recipe=recipe, input_digests={}))


def test_a_refit_has_the_units_of_its_own_learner():
    study = study_of({})
    assert main_model(study) == "size-rank"
    found = [units.shap_unit(study, f"{name}-pruned") for name in MODELS]
    assert found == ["log-odds", "% a day", "z-score"]


def test_a_blend_is_a_probability_or_a_return_only_if_every_member_is():
    assert units.score_unit(study_of({"up": 1}), "blend") == "probability"
    assert units.score_unit(study_of({"up": 1, "size-rank": 1}), "blend") == "z-score"
    assert learns_return(study_of({"size": 1, "size-pruned": 1}), "blend")
    assert not learns_return(study_of({"size": 1, "size-rank": 1}), "blend")
