"""Textual widgets, with no knowledge of Kubernetes."""
