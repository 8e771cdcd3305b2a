"""pandera contracts, one per input and artifact table."""
