"""The app's frame: session, host, panes, forms and the general screens."""
