"""The dialogs behind the review's Repair key."""
