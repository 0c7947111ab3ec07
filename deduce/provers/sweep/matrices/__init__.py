"""A batch's totals and their gradient as a few large matrix products, for rules with very many dense labels."""
