# One set of models for each trading day: a ridge with shrunk sector effects, and small boosters on top of it.
factors: [wp.*, supplied]
preprocessing: {outliers: keep, gaps: keep, scale: normal}
label: {prices: open_to_close, horizon: 1}
windows: {kind: daily, average: 1}
models:
  linear: {kind: linear, sectors: [1, 2, 3], alpha: 200, sector_alpha: 15}
  xgboost: {kind: xgboost, boost_from: linear, max_depth: 3, learning_rate: 0.05, n_estimators: 20, max_bin: 16, colsample_bytree: 0.5, min_child_weight: 30}
  lightgbm: {kind: lightgbm, boost_from: linear, max_depth: 3, learning_rate: 0.05, n_estimators: 20, max_bin: 16, colsample_bytree: 0.5, min_child_samples: 30}
pruning: {method: post, shuffles: 3, refit_on_validation: true}
