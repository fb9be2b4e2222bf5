"""The screens and dialogs of the Revisions tab."""
