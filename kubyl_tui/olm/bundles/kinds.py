"""The kinds that OLM v0 installs from a bundle, beside its CSV and CRDs."""

from kubyl_kube import kinds

TYPED = {
    resource.kind: resource
    for resource in (
        *(kinds.CONFIG_MAPS, kinds.SECRETS, kinds.SERVICES, kinds.SERVICE_ACCOUNTS),
        *(kinds.ROLES, kinds.ROLE_BINDINGS, kinds.CLUSTER_ROLES, kinds.CLUSTER_ROLE_BINDINGS),
    )
}
"""OLM goes by a file's kind alone, and sends these in the version that it was built with."""
UNTYPED_NAMESPACED = {
    *("PrometheusRule", "ServiceMonitor", "PodDisruptionBudget", "VerticalPodAutoscaler"),
    "NetworkPolicy",
}
UNTYPED_CLUSTER_SCOPED = {
    *("PriorityClass", "ConsoleYAMLSample", "ConsoleQuickStart", "ConsoleCLIDownload"),
    *("ConsoleLink", "ConsolePlugin"),
}
UNTYPED = UNTYPED_NAMESPACED | UNTYPED_CLUSTER_SCOPED
"""OLM sends these as their files have them, so the cluster must serve that API version."""
INSTALLED = {*TYPED, *UNTYPED, "Subscription"}
