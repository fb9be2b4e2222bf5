"""The fields whose values a dump keeps. Every text or number that is not listed here is masked.

A path keeps all that is below it. It passes through lists, and `*` stands for any key. A suffix
asks for more care:

    :message      prose that may quote values, which are taken out
    :manifest     an object of its own, kept as its kind is
    :step         a plan's step, with a manifest as JSON text
    :properties   OLM's properties as JSON text; those of `PROPERTIES` are kept
    :labels       those of `LABELS` are kept
    :annotations  those of `ANNOTATIONS` are kept
    :verbatim     published text that is compared letter by letter

List a field only if a check reads it, and its type leaves no room for a credential.
"""


def at(parent: str, *fields: str) -> str:
    return " ".join(f"{parent}.{field}" for field in " ".join(fields).split())


LABELS = """
    app name control-plane pod-template-hash job-name catalog catalog-namespace provider
    kubernetes.io/* *.kubernetes.io/* *.k8s.io/* olm.* operators.coreos.com/* operatorframework.io/*
    *.operatorframework.io/* argocd.argoproj.io/instance *.toolkit.fluxcd.io/* kubyl-tui/*
"""
ANNOTATIONS = """
    olm.operatorGroup olm.operatorNamespace olm.targetNamespaces olm.providedAPIs olm.skipRange
    olm.catalogImageTemplate
    olm.generated-by olm.sourceImage olm.operatorframework.io/bundle-*
    olm.operatorframework.io/*-name olm.operatorframework.io/revision
    olm.operatorframework.io/generator olm.operatorframework.io/exclude-global-*
    olm.operatorframework.io/service-account-namespace operatorframework.io/managed-by
    operatorframework.io/bundle-unpack-* operatorframework.io/installed-alongside-*
    operatorframework.io/suggested-namespace operators.operatorframework.io.bundle.*
    operators.operatorframework.io/internal-objects operatorhub.io/ui-metadata-max-k8s-version
    com.redhat.openshift.versions features.operators.openshift.io/* api-approved.kubernetes.io
    capabilities categories certified containerImage createdAt
    argocd.argoproj.io/tracking-id meta.helm.sh/release-* deployment.kubernetes.io/*
    kubectl.kubernetes.io/default-container cert-manager.io/inject-ca-from
"""
PROPERTY_ANNOTATIONS = ("operatorframework.io/properties", "olm.properties")
PROPERTIES = """
    olm.package olm.package.required olm.gvk olm.gvk.required olm.label olm.label.required
    olm.constraint olm.deprecated olm.maxOpenShiftVersion olm.maxKubeVersion
"""

EVERY_OBJECT = "apiVersion kind " + at(
    "metadata",
    "name generateName namespace uid resourceVersion generation creationTimestamp",
    "deletionTimestamp ownerReferences finalizers labels:labels annotations:annotations",
    "managedFields.manager managedFields.apiVersion managedFields.subresource",
)
_CONDITION = """type status reason phase observedGeneration lastTransitionTime lastUpdateTime
    message:message"""
_STATUS = (
    at("status", "phase reason observedGeneration message:message")
    + " "
    + at("status.conditions", _CONDITION)
)
_PROBE = """initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold
    httpGet.port httpGet.scheme tcpSocket.port grpc.port"""
_ENVIRONMENT = "env.name env.valueFrom envFrom"
_MOUNTS = at("volumeMounts", "name mountPath mountPropagation")
_VOLUMES = at(
    "volumes",
    "name hostPath emptyDir secret configMap projected downwardAPI",
    "persistentVolumeClaim csi.driver",
)
_PLACEMENT = "nodeSelector tolerations affinity priorityClassName"
_CONTAINER = (
    "name image imagePullPolicy restartPolicy ports resources securityContext",
    "terminationMessagePolicy",
    _ENVIRONMENT,
    _MOUNTS,
    *(at(f"{probe}Probe", _PROBE) for probe in ("liveness", "readiness", "startup")),
)
_POD = (
    "metadata.labels metadata.annotations:annotations",
    at("spec", "serviceAccount serviceAccountName securityContext imagePullSecrets nodeName"),
    at("spec", "restartPolicy dnsPolicy runtimeClassName terminationGracePeriodSeconds"),
    at("spec", "topologySpreadConstraints", _PLACEMENT, _VOLUMES),
    at("spec.containers", *_CONTAINER),
    at("spec.initContainers", *_CONTAINER),
)
_WORKLOAD = (
    "selector replicas strategy updateStrategy serviceName minReadySeconds",
    "progressDeadlineSeconds revisionHistoryLimit",
    at("template", *_POD),
)
_JOB = (
    "selector backoffLimit activeDeadlineSeconds ttlSecondsAfterFinished completions parallelism",
    at("template", *_POD),
)
_CONTAINER_STATUS = (
    "name image imageID restartCount",
    # The message of a terminated container is its own output.
    *(
        at(state, "waiting.reason waiting.message:message running")
        + " "
        + at(f"{state}.terminated", "reason exitCode signal startedAt finishedAt")
        for state in ("state", "lastState")
    ),
)
_REPLICAS = "replicas readyReplicas updatedReplicas availableReplicas unavailableReplicas"
_WEBHOOK = """rules failurePolicy matchPolicy sideEffects timeoutSeconds reinvocationPolicy
    admissionReviewVersions objectSelector namespaceSelector"""
_API = "name group version kind displayName deploymentName containerPort"
_OPERATOR = (
    "displayName version maturity minKubeVersion provider.name keywords installModes nativeAPIs",
    "relatedImages",
    at("customresourcedefinitions.*", _API),
    at("apiservicedefinitions.*", _API),
)
_PHASES = (
    "collisionProtection phases.name phases.collisionProtection",
    at("phases.objects", "type collisionProtection secretRef ref"),
    at("phases.objects", "inlineManifest:manifest object:manifest"),
    at("progressionProbes", "selector"),
    at("progressionProbes.assertions", "type conditionEqual fieldsEqual fieldValue.fieldPath"),
)
_REVISION = (
    at("spec", "group revision lifecycleState previous progressDeadlineMinutes", *_PHASES),
    _STATUS,
    at("status", "completedAt objectCounts"),
    at(
        "status.observedPhases", "name status digest lastTransitionTime completedAt message:message"
    ),
    at("status.observedPhases.objectDetails", "group version kind resource namespace name"),
    "status.observedPhases.objectDetails.messages:message",
)

_OLM, _OLM_V1, _RBAC = (
    "operators.coreos.com",
    "olm.operatorframework.io",
    "rbac.authorization.k8s.io",
)
KEPT: dict[str, tuple[str, ...]] = {
    f"Subscription.{_OLM}": (
        at("spec", "name channel source sourceNamespace startingCSV installPlanApproval"),
        at("spec.config", "selector resources", _PLACEMENT, _ENVIRONMENT, _MOUNTS, _VOLUMES),
        _STATUS,
        at("status", "state currentCSV installedCSV installPlanRef installplan lastUpdated"),
        at("status", "installPlanGeneration catalogHealth"),
    ),
    f"InstallPlan.{_OLM}": (
        at("spec", "approval clusterServiceVersionNames generation source sourceNamespace"),
        _STATUS,
        at("status", "catalogSources startTime attenuatedServiceAccountRef"),
        at("status.plan", "resolving status resource:step"),
        at("status.plan.resource", "group version kind name sourceName sourceNamespace"),
        at("status.bundleLookups", "identifier path replaces catalogSourceRef"),
        at("status.bundleLookups", "properties:properties", at("conditions", _CONDITION)),
    ),
    f"ClusterServiceVersion.{_OLM}": (
        at("spec", "replaces skips release install.strategy", *_OPERATOR),
        at("spec.install.spec", "permissions clusterPermissions"),
        at("spec.install.spec.deployments", "name label", at("spec", *_WORKLOAD)),
        at("spec.webhookdefinitions", "type generateName deploymentName conversionCRDs", _WEBHOOK),
        at("spec.webhookdefinitions", "containerPort targetPort webhookPath"),
        _STATUS,
        at("status", "lastUpdateTime lastTransitionTime certsLastUpdated certsRotateAt"),
        at("status.requirementStatus", "group version kind name status uuid message:message"),
        at("status.requirementStatus.dependents", "group version kind status message:message"),
    ),
    f"CatalogSource.{_OLM}": (
        at("spec", "sourceType image address configMap secrets displayName publisher priority"),
        at("spec", "updateStrategy"),
        at("spec.grpcPodConfig", "securityContextConfig memoryTarget extractContent", _PLACEMENT),
        _STATUS,
        at("status", "connectionState registryService configMapReference latestImageRegistryPoll"),
    ),
    f"OperatorGroup.{_OLM}": (
        at("spec", "targetNamespaces selector serviceAccountName upgradeStrategy"),
        _STATUS,
        at("status", "namespaces serviceAccountRef lastUpdated"),
    ),
    f"OperatorCondition.{_OLM}": (
        at("spec", "deployments serviceAccounts"),
        at("spec.conditions", _CONDITION),
        at("spec.overrides", _CONDITION),
        _STATUS,
    ),
    f"OLMConfig.{_OLM}": ("spec.features", _STATUS),
    f"PackageManifest.packages.{_OLM}": (
        "metadata.labels",
        at("status", "packageName defaultChannel provider.name deprecation"),
        at("status", "catalogSource catalogSourceNamespace catalogSourceDisplayName"),
        at("status", "catalogSourcePublisher"),
        at("status.channels", "name currentCSV entries deprecation"),
        at("status.channels.currentCSVDesc", "description:verbatim links", *_OPERATOR),
        at("status.channels.currentCSVDesc", "annotations:annotations"),
        at("status.channels.currentCSVDesc.annotations", "description repository support"),
    ),
    f"ClusterExtension.{_OLM_V1}": (
        at("spec", "namespace serviceAccount source install progressDeadlineMinutes"),
        at("spec.config", "configType inline.watchNamespace"),
        _STATUS,
        at("status", "install activeRevisions.name", at("activeRevisions.conditions", _CONDITION)),
    ),
    f"ClusterCatalog.{_OLM_V1}": (
        at("spec", "source priority availabilityMode"),
        _STATUS,
        at("status", "resolvedSource urls lastUnpacked"),
    ),
    f"ClusterObjectDeployment.{_OLM_V1}": (
        at("spec", "revisionHistoryLimit progressDeadlineMinutes"),
        at("spec.template.metadata", "labels:labels annotations:annotations"),
        at("spec.template.spec", *_PHASES),
        _STATUS,
        at("status", "activeRevisions.name", at("activeRevisions.conditions", _CONDITION)),
    ),
    f"ClusterObjectSet.{_OLM_V1}": _REVISION,
    f"ClusterExtensionRevision.{_OLM_V1}": _REVISION,
    "CustomResourceDefinition.apiextensions.k8s.io": (
        at("spec", "group names scope version subresources additionalPrinterColumns:verbatim"),
        at("spec", "validation:verbatim versions:verbatim"),
        at("spec.conversion", "strategy conversionReviewVersions webhookClientConfig.service"),
        at("spec.conversion.webhook", "conversionReviewVersions clientConfig.service"),
        _STATUS,
        at("status", "storedVersions acceptedNames"),
    ),
    **{
        f"{kind}.{_RBAC}": ("metadata.labels rules aggregationRule",)
        for kind in ("Role", "ClusterRole")
    },
    **{f"{kind}Binding.{_RBAC}": ("roleRef subjects",) for kind in ("Role", "ClusterRole")},
    **{
        f"{kind}.apps": (at("spec", *_WORKLOAD), _STATUS, at("status", _REPLICAS))
        for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
    },
    "Job.batch": (
        at("spec", *_JOB),
        _STATUS,
        at("status", "startTime completionTime active succeeded failed"),
    ),
    "CronJob.batch": ("spec.schedule", at("spec.jobTemplate.spec", *_JOB)),
    "Pod": (
        *_POD,
        _STATUS,
        "status.startTime",
        at("status.containerStatuses", *_CONTAINER_STATUS),
        at("status.initContainerStatuses", *_CONTAINER_STATUS),
    ),
    "Event": (
        "type reason message:message involvedObject source.component reportingComponent",
        "count series firstTimestamp lastTimestamp eventTime",
    ),
    "Namespace": ("metadata.labels spec.finalizers", _STATUS),
    "Service": (at("spec", "type selector ports clusterIP clusterIPs ipFamilies ipFamilyPolicy"),),
    "ServiceAccount": ("secrets imagePullSecrets",),
    "Secret": ("type",),
    "ResourceQuota": ("spec status",),
    "LimitRange": ("spec",),
    "PersistentVolumeClaim": (
        at("spec", "accessModes resources storageClassName volumeMode volumeName"),
        _STATUS,
    ),
    "PriorityClass.scheduling.k8s.io": ("value preemptionPolicy",),
    "PodDisruptionBudget.policy": ("spec",),
    "NetworkPolicy.networking.k8s.io": ("spec",),
    "Lease.coordination.k8s.io": ("spec",),
    "APIService.apiregistration.k8s.io": (at("spec", "group version service"), _STATUS),
    **{
        f"{kind}WebhookConfiguration.admissionregistration.k8s.io": (
            at("webhooks", "name clientConfig.service", _WEBHOOK),
        )
        for kind in ("Validating", "Mutating")
    },
    "ClusterVersion.config.openshift.io": ("spec.channel status.desired.version", _STATUS),
    "ImageDigestMirrorSet.config.openshift.io": ("spec.imageDigestMirrors",),
    "ImageTagMirrorSet.config.openshift.io": ("spec.imageTagMirrors",),
    "ImageContentSourcePolicy.operator.openshift.io": ("spec.repositoryDigestMirrors",),
    "ClusterOperator.config.openshift.io": ("status.versions", _STATUS),
}
"""By kind and API group. Of any other kind, only the fields of `EVERY_OBJECT` are kept."""
UNPACK_POD = tuple(
    f"status.{containers}.state.terminated.message:message"
    for containers in ("containerStatuses", "initContainerStatuses")
)
"""Kept as well for a pod that unpacks a bundle. It runs OLM's own tools on published files."""
