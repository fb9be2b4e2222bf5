"""What an upgrade will do, before it is approved."""
