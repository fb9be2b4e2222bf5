"""Catalogs and bundles, read from a cluster, an image or a folder. Start at `reader`."""
