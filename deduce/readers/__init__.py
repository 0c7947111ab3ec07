"""What is read from a compiled prover's chart, in machine code. `deduce.forest` has the definitions.

Each reader is written against `listing.Lister`, and so is compiled once for all rules and all provers.
"""
