"""CatalogSources and ClusterCatalogs: listing, adding, editing and removing them."""
