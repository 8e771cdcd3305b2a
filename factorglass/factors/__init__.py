"""The built-in factors: their definitions, the catalogue, and the call that computes them."""
