"""What the API server will make of an installer's writes, found without making any."""
