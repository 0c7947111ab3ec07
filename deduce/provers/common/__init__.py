"""What every prover is given, and what it returns."""
