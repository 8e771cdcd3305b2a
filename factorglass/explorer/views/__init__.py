"""The five views. Each is a function from a `Request` to a `View`, and knows nothing of Dash."""
