"""OperatorHub: finding a package in the cluster's catalogs."""
