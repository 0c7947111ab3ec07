"""From a schedule to a nest of loops."""
