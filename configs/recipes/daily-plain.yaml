# The textbook daily study, and the baseline for `daily`.
factors: [wp.*, supplied]
preprocessing: {outliers: quantile, gaps: keep, scale: zscore}
label: {prices: open_to_close, horizon: 1}
windows: {kind: daily}
models:
  linear: {kind: linear}
  xgboost: {kind: xgboost, max_depth: 6, learning_rate: 0.05, n_estimators: 100, early_stopping_rounds: 5}
  lightgbm: {kind: lightgbm, max_depth: 6, learning_rate: 0.05, n_estimators: 100, early_stopping_rounds: 5}
pruning: {method: post, shuffles: 3}
