"""Adding, editing and removing catalogs."""
