"""What holds for any installer."""
