"""The sweep over rows: the format of items with many sparse labels. `deduce.schedule.rows` gives its order."""
