"""What the Operators tab opens for one operator."""
