"""Test error and forecast RankIC of the daily study's methods, each changed alone from `daily`."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import factorglass
from benchmarks.harness import arguments
from factorglass.evaluation.headline import headline

_RIDGE = "kind: linear, alpha: 350, sector_alpha: 22, weight_by: {wp.idvol: -0.2, wp.retnmax: -0.2}"
_LIGHTGBM_ONLY = "models.xgboost=null"
_UNPRUNED = "pruning={}"

STUDIES = {
    "chains": [
        _UNPRUNED,
        _LIGHTGBM_ONLY,
        "models.lightgbm=null",
        "models.dart={kind: xgboost, chain: dart, n_estimators: 5, max_chain_trees: 40, max_depth: 4, "
        "boost_from: linear, max_bin: 32, colsample_bytree: 0.5, reg_lambda: 50}",
        "models.walk={kind: xgboost, chain: walk, boost_from: linear, max_bin: 32, early_stopping_rounds: 3, "
        "gamma: 0.1, subsample: 0.7, colsample_bytree: 0.7}",
    ],
    "models": [
        _UNPRUNED,
        _LIGHTGBM_ONLY,
        "models.lightgbm.grid={max_depth: [3, 5], learning_rate: [0.1, 0.2]}",
        "models.forest={kind: forest, n_estimators: 30, max_depth: 5, colsample_bytree: 0.2, sectors: [1]}",
        f"models.no-sectors={{{_RIDGE}}}",
        *(f"models.level-{level}={{{_RIDGE}, sectors: [{level}]}}" for level in (1, 2, 3)),
    ],
    **{
        f"gaps-{rule}": [_UNPRUNED, _LIGHTGBM_ONLY, f"preprocessing.gaps={rule}"]
        for rule in ("median", "industry", "own", "drop")
    },
    # These refits get no extra rows, so that the difference is the pruning's alone.
    **{
        f"pruning-{rule}": [_LIGHTGBM_ONLY, f"pruning={{method: {rule}}}"]
        for rule in ("post", "useless", "pre")
    },
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--start", default="2013-01-01")
    parser.add_argument("--end", default="2013-12-31")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as store:

        def command(*line: str) -> None:
            whole = [sys.executable, "-m", "factorglass_cli", *line, "--store", store]
            subprocess.run(whole, check=True, stdout=subprocess.DEVNULL)

        def study(name: str) -> None:
            changes = [f"--set={change}" for change in STUDIES[name]]
            command("run", "daily", "--name", name, "--start", options.start, "--end", options.end, *changes)
            for row in headline(factorglass.open(store).published(name)).iter_rows(named=True):
                rank_ic = "" if row["rank_ic"] is None else f"{row['rank_ic']:.4f}"
                print(f"| {name} | {row['model']} | {row['explained']:.1%} | {rank_ic} |", flush=True)

        command("ingest", str(Path(options.data) / "ashare"))
        print("| Study | Model | Explained | Forecast RankIC |\n|---|---|---|---|")
        # A chain keeps one core busy, so a second study runs beside it.
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(study, STUDIES))


if __name__ == "__main__":
    main()
