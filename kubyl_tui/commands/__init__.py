"""The commands that run without a screen."""
