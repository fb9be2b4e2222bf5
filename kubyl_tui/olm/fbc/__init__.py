"""File-based catalogs, which both OLMs read: packages, channels, bundles and version ranges."""
