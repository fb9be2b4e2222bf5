"""Helm releases: read through the Kubernetes API, and changed through the user's `helm`."""
