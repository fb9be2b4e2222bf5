"""The hops of a ClusterExtension."""
