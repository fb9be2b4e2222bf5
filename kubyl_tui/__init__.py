"""The product: command line, app and what each subject means."""
