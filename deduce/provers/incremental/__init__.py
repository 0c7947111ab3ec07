"""The prover that takes its input word by word, and keeps each position's items in a block that never changes."""
