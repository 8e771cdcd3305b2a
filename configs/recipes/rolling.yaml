# The best monthly stock picker that we know: a ridge and randomised trees, both on ranked returns.
extends: monthly-xgboost
windows: {train_months: null, min_months: 36, retrain_months: [1, 4, 7, 10], average: 2, folds: 0}
models:
  xgboost: null
  linear: {kind: linear, target: rank, half_life_months: 36, alpha: 3000}
  lightgbm:
    kind: lightgbm
    target: rank
    half_life_months: 48
    n_estimators: 150
    learning_rate: 0.08
    max_depth: 6
    extra_trees: true
    max_bin: 31
    colsample_bytree: 0.3
    min_child_samples: 200
blend: {linear: 0.3, lightgbm: 0.7}
