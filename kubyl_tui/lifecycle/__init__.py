"""What installing and removing an OLM v0 operator takes, and what stands in the way."""
