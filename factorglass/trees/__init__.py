"""One flat form for the trees of XGBoost, LightGBM and scikit-learn, and the kernels that run on it."""
