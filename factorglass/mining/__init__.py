"""Mining new factors by genetic programming over price and volume formulas."""
