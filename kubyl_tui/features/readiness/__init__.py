"""What blocks a cluster upgrade, or a move to OLM v1."""
