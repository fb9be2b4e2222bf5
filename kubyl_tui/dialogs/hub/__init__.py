"""The OperatorHub tab's dialogs."""
