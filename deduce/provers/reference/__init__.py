"""The prover in plain Python: the definition of what a program means."""
