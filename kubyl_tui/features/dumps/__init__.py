"""Saving what the other features read, for `--from`."""
