"""What a family of factors adds to a base model."""
