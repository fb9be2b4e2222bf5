"""Patch day: every waiting plan at once, and their approval in waves."""
