"""An operator bundle, read from a plan's ConfigMap or from files."""
