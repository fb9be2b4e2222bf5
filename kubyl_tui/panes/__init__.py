"""How each tab is shown."""
