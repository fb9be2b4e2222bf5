"""Opening dumps, and taking them from a cluster."""
