"""Helm releases, charts and repositories."""
