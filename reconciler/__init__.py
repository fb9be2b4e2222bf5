"""The ClusterObjectDeployment and ClusterObjectSet controllers."""
