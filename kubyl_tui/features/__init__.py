"""One folder for each feature: its meaning, its screens in `ui`, and its command."""
