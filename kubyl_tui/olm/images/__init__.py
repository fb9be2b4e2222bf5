"""Container images, read from their registries. Nothing here knows what an image holds."""
