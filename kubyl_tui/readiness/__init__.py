"""What stands in the way of a cluster upgrade, or of a move to OLM v1."""
