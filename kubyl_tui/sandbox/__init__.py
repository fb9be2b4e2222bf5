"""A local control plane with sample content."""
