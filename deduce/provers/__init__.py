"""The provers. Each takes a system, an input, a semiring and a policy, and gives a chart."""
