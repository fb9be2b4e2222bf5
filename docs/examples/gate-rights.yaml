# What `kubyl-tui review -f` reads. It writes nothing, and reads no Secret.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kubyl-gate, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubyl-gate}
rules:
  - apiGroups:
      - operators.coreos.com
      - packages.operators.coreos.com
      - olm.operatorframework.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - admissionregistration.k8s.io
      - rbac.authorization.k8s.io
      - scheduling.k8s.io
    resources: ["*"]
    verbs: [get, list]
  - apiGroups: [config.openshift.io, operator.openshift.io]
    resources: [clusterversions, imagedigestmirrorsets, imagetagmirrorsets, imagecontentsourcepolicies]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubyl-gate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubyl-gate}
subjects: [{kind: ServiceAccount, name: kubyl-gate, namespace: default}]
---
# OLM adds each operator's own kinds to `view`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubyl-gate-view}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: kubyl-gate, namespace: default}]
