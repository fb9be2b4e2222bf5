"""What OLM v0's objects mean."""
