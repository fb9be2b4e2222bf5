"""Why an operator is stuck, and the repairs."""
