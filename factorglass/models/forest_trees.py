"""Training a random forest with scikit-learn."""

from sklearn.ensemble import RandomForestRegressor

from factorglass.models.training import Rows, Training, Trees
from factorglass.trees.predictor import as_predictor


def train(rows: Rows, valid: Rows | None, how: Training) -> Trees:
    """A forest never stops early. On classes its mean is the probability itself, and so is its margin."""
    spec = how.spec
    forest = RandomForestRegressor(
        n_estimators=spec.n_estimators,
        max_depth=spec.max_depth,
        max_features=spec.colsample_bytree,
        max_samples=max(1, round(spec.subsample * len(rows.y))) if spec.subsample < 1 else None,
        min_samples_leaf=spec.min_child_samples,
        random_state=how.seed,
        n_jobs=how.threads,
    )
    return Trees(as_predictor(forest.fit(rows.X, rows.y, rows.weights)), spec.n_estimators)
