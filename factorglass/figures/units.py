"""The units of a study's labels, and of its models' outputs."""

from factorglass.evaluation.recipe import spec_of
from factorglass.store.manifest import INPUTS
from factorglass.store.reader import Published
from factorglass.store.snapshots import input_tables

DAILY_PERCENT = "% a day"
_TARGET_UNITS = {"class": "log-odds", **dict.fromkeys(("zscore", "normal", "rank", "residual"), "z-score")}


def label_is_supplied(study: Published) -> bool:
    """Whether the study reads `exposures`, and takes its `forward_return` for the label."""
    if "exposures" not in study.manifest.input_digests:
        return False
    inputs = input_tables(study.store, study.store.manifest(INPUTS, study.manifest.inputs_version))
    return "forward_return" in inputs["exposures"].collect_schema()


def label_unit(study: Published) -> str:
    """A supplied label is a fraction whatever the recipe says."""
    daily = study.manifest.recipe["label"]["daily_percent"] and not label_is_supplied(study)
    return DAILY_PERCENT if daily else "fraction"


def shap_unit(study: Published, model: str) -> str:
    spec = spec_of(study, model)
    if spec.get("expected_return"):
        return DAILY_PERCENT
    target = "zscore" if spec.get("kind") == "icir" else spec.get("target", "return")
    return _TARGET_UNITS.get(target) or label_unit(study)


def classifies(study: Published, model: str) -> bool:
    return spec_of(study, model).get("target") == "class"


def score_unit(study: Published, model: str) -> str:
    return "probability" if classifies(study, model) else shap_unit(study, model)
