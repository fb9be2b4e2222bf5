"""The screens of the Helm tab."""
