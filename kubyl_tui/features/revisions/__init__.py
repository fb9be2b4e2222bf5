"""ClusterObjectDeployments, their revisions, and the `controller` command."""
