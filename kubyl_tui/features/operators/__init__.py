"""The Operators, Subscriptions and Install Plans tabs."""
