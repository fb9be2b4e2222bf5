"""OLM v1: ClusterExtensions, ClusterCatalogs and file-based catalogs."""
