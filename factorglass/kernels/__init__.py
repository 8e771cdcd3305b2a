"""Hot loops over day-by-stock arrays, shared by the built-in factors, the formulas and the evaluation."""
