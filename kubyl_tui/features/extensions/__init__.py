"""OLM v1's ClusterExtensions."""
