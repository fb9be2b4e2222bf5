# An account for `kubyl-tui review -f` that can only read. Apply roles.yaml first.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kubyl-gate, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubyl-gate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubyl-tui-view}
subjects: [{kind: ServiceAccount, name: kubyl-gate, namespace: default}]
---
# OLM adds each operator's own kinds to `view`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubyl-gate-view}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: kubyl-gate, namespace: default}]
