"""Operators over many clusters."""
