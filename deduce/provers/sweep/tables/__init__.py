"""From a nest to the code for a sweep in dense tables."""
