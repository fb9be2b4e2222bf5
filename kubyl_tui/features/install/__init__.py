"""Installing and uninstalling an operator."""
