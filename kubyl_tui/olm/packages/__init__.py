"""The packages of CatalogSources, as the package server tells them."""
