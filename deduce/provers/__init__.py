"""The provers. `reference` is the definition of what a program means, and the others must agree with it."""
