"""A pooled XGBoost fit and its SHAP values, on a GPU beside all CPU cores, on simulated factors."""

import numpy as np
import xgboost
from joblib import cpu_count
from numpy.testing import assert_allclose

from benchmarks.harness import arguments, compare
from factorglass.arrays import Floats
from factorglass.explain.gpu import booster_shap
from factorglass.explain.shapley import shap_array
from factorglass.explain.subject import subject_of
from factorglass.gpu import NO_GPU, has_gpu
from factorglass.models.settings import ModelSpec
from factorglass.models.training import Device, Rows, Training
from factorglass.models.xgboost_trees import train

FACTORS = 70
SPEC = ModelSpec("xgboost", n_estimators=100, max_depth=6, learning_rate=0.05)


def simulated(rows: int, seed: int) -> Rows:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, FACTORS), np.float32)
    return Rows(X, X[:, 0] + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + rng.standard_normal(rows))


def fits(rows: Rows, unseen: Rows, device: Device, repeats: int) -> None:
    errors: dict[Device, float] = {}

    def fit(on: Device) -> None:
        margin = train(rows, None, Training(SPEC, 0, cpu_count(), on)).predictor.margin(unseen.X[:10_000])
        errors[on] = float(np.mean((margin - unseen.y[:10_000]) ** 2))

    contenders = {f"on {device}": lambda: fit(device), f"on {cpu_count()} cores": lambda: fit("cpu")}
    compare(f"Pooled fit, {len(rows.y):,} rows by {FACTORS}", contenders, repeats)
    # The devices choose slightly different bins, so the trees differ while their error doesn't.
    assert_allclose(errors[device], errors["cpu"], rtol=0.02)


def explanations(rows: Rows, device: Device, repeats: int) -> None:
    model = xgboost.XGBRegressor(n_estimators=SPEC.n_estimators, max_depth=SPEC.max_depth, device=device)
    subject = subject_of(model.fit(rows.X, rows.y), rows.X)
    values: dict[str, Floats] = {}
    contenders = {
        f"on {device}": lambda: values.update(device=booster_shap(model, subject, device)),
        f"our kernel, {cpu_count()} cores": lambda: values.update(kernel=shap_array(subject)),
        f"XGBoost, {cpu_count()} cores": lambda: values.update(xgboost=booster_shap(model, subject, "cpu")),
    }
    compare(f"SHAP, {len(rows.y):,} rows", contenders, repeats)
    for name in ("device", "xgboost"):
        assert_allclose(values[name], values["kernel"], atol=1e-3)


def main() -> None:
    parser = arguments(__doc__, repeats=3)
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--explained", type=int, default=200_000)
    parser.add_argument(
        "--device", choices=("cuda", "cpu"), default="cuda", help="cpu only checks the script"
    )
    options = parser.parse_args()
    if options.device == "cuda" and not has_gpu():
        parser.error(NO_GPU)
    explained = simulated(options.explained, 1)
    fits(simulated(options.rows, 0), explained, options.device, options.repeats)
    explanations(explained, options.device, options.repeats)


if __name__ == "__main__":
    main()
