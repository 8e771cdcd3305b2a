"""Which dates train, validate and get scored."""
