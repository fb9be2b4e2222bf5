"""What OLM v0 itself refuses or waits for, which no dry run on the API server shows."""
