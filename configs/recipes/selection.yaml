# Does choosing factors help? Three light learners, alone and behind each selector, retrained every month.
extends: monthly-xgboost
windows: {retrain_months: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], folds: 1, fold_rows: 10000}
models:
  xgboost: null
  logistic-6m: {kind: linear, target: class, train_months: 6, alpha: 1000}
  xgboost-6m: {kind: xgboost, target: class, train_months: 6, max_depth: 3, n_estimators: 30, learning_rate: 0.15, max_bin: 16}
  xgboost-72m: {kind: xgboost, target: class, max_rows: 30000, max_depth: 3, n_estimators: 30, learning_rate: 0.2, max_bin: 16}
selectors:
  variance: {method: variance, grid: [35, 50]}
  f-test: {method: f_test, grid: [10, 20, 35, 50, 60]}
  information: {method: mutual_information, rule: share, grid: [0.3, 0.5, 0.7]}
  fpr: {method: f_test, rule: fpr, grid: [0.001, 0.05]}
  fdr: {method: f_test, rule: fdr, grid: [0.001, 0.05]}
  fwe: {method: f_test, rule: fwe, grid: [0.001, 0.05]}
  lasso: {method: lasso, grid: [0.02, 0.005]}
  l1-svm: {method: linear_svm, grid: [0.0025, 0.0125]}
  l1-logistic: {method: logistic, grid: [0.01, 0.05]}
  forest: {method: forest, grid: [1, 0.5]}
  adaboost: {method: adaboost, grid: [1, 0.5]}
pruning: {method: post, shuffles: 3}
evaluation: {factors: []}
portfolios:
  - {kind: csi300, model: "*", max_deviation: 0.02, max_squared_weight: null}
