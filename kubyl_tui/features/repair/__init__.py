"""Repairs for what a review finds, and the command that runs any repair."""
