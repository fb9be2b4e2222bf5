"""OLM's own model, v0 and v1."""
