"""The prover under `--prune`, whose work is in proportion to the items that it keeps."""
