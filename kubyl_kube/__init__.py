"""Kubernetes access, with no knowledge of OLM."""
