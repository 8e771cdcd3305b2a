"""Models: their settings, their trainers and their stored form. Needs neither Polars, Prefect nor shap."""
