"""Panes and dialogs."""
