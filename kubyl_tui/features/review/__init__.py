"""What an upgrade will do, and its approval."""
