# The best monthly stock picker that we know: a blend that learns ranked returns from all history.
extends: monthly-xgboost
windows: {train_months: null, min_months: 36, folds: 0}
models:
  xgboost: null
  linear: {kind: linear, target: rank, alpha: 1000, half_life_months: 36}
  lightgbm: {kind: lightgbm, target: rank, half_life_months: 36, n_estimators: 200, max_bin: 16, colsample_bytree: 0.3, min_child_samples: 300}
blend: {linear: 0.3, lightgbm: 0.7}
