"""Hot loops, shared by the built-in factors, the formulas, the evaluation and the trees."""
