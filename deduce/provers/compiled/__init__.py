"""What the compiled provers share."""
