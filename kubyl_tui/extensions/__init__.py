"""OLM v1: extensions, their catalogs, and what can run on it."""
