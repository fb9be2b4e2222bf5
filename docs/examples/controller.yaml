# `kubyl-tui controller` inside a cluster. Set the image, and widen kubyl-tui-managed-kinds.
apiVersion: v1
kind: Namespace
metadata:
  name: olmv1-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubyl-tui-controller
  namespace: olmv1-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubyl-tui-controller
rules:
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterobjectdeployments]
    verbs: [get, list, watch]
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterobjectsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [olm.operatorframework.io]
    resources:
      - clusterobjectdeployments/status
      - clusterobjectdeployments/finalizers
      - clusterobjectsets/status
      - clusterobjectsets/finalizers
    verbs: [update]
  # To find another controller, in any namespace.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [object-controller-lock.olm.operatorframework.io]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [object-controller-controller-manager]
    verbs: [list, watch]
  # To check the shape of the CRDs.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # For --install-crds only.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [olmv1-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubyl-tui-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubyl-tui-controller}
subjects:
  - {kind: ServiceAccount, name: kubyl-tui-controller, namespace: olmv1-system}
---
# Whoever can create a ClusterObjectDeployment or ClusterObjectSet can use these rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubyl-tui-managed-kinds
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubyl-tui-managed-kinds
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubyl-tui-managed-kinds}
subjects:
  - {kind: ServiceAccount, name: kubyl-tui-controller, namespace: olmv1-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubyl-tui-controller
  namespace: olmv1-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [object-controller-lock.olm.operatorframework.io]
    verbs: [update, patch]
  # For secretRef. Grant the same in any other namespace that holds manifests.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubyl-tui-controller
  namespace: olmv1-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubyl-tui-controller}
subjects:
  - {kind: ServiceAccount, name: kubyl-tui-controller, namespace: olmv1-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubyl-tui-controller
  namespace: olmv1-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: kubyl-tui-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kubyl-tui-controller}
    spec:
      serviceAccountName: kubyl-tui-controller
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: registry.example/kubyl-tui:0.1.0
          command: [kubyl-tui]
          args: [controller, --install-crds]
          resources:
            requests: {cpu: 10m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
