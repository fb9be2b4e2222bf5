"""What the catalogs offer: their packages, cached, searched and matched with what is installed."""
