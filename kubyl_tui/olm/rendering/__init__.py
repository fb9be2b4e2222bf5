"""The writes that OLM v0 makes to install a bundle."""
