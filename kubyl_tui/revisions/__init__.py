"""What deployments and their revisions mean, and the changes users make to them."""
