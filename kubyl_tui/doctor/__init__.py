"""Why an operator is stuck, and how to repair it."""
