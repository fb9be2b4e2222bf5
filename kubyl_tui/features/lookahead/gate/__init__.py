"""`review -f`: what applying some manifests would set off."""
