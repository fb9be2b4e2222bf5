# Three ClusterRoles that add up: bind kubyl-tui-view, and either of the others beside it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubyl-tui-view
rules:
  - apiGroups: [operators.coreos.com]
    resources:
      - catalogsources
      - clusterserviceversions
      - installplans
      - operatorconditions
      - operatorgroups
      - subscriptions
    verbs: [get, list, watch]
  - apiGroups: [packages.operators.coreos.com]
    resources: [packagemanifests, packagemanifests/icon]
    verbs: [get, list, watch]
  - apiGroups: [olm.operatorframework.io]
    resources:
      - clustercatalogs
      - clusterextensionrevisions
      - clusterextensions
      - clusterobjectdeployments
      - clusterobjectsets
    verbs: [get, list, watch]
  # OLM unpacks each bundle into a ConfigMap. This grants every ConfigMap of the cluster.
  - apiGroups: [""]
    resources:
      - configmaps
      - events
      - limitranges
      - namespaces
      - pods
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list]
  # The other kinds that a bundle may ship.
  - apiGroups:
      - autoscaling.k8s.io
      - console.openshift.io
      - monitoring.coreos.com
      - networking.k8s.io
      - policy
      - scheduling.k8s.io
    resources:
      - consoleclidownloads
      - consolelinks
      - consoleplugins
      - consolequickstarts
      - consoleyamlsamples
      - networkpolicies
      - poddisruptionbudgets
      - priorityclasses
      - prometheusrules
      - servicemonitors
      - verticalpodautoscalers
    verbs: [get]
  # OpenShift's version and image mirrors.
  - apiGroups: [config.openshift.io, operator.openshift.io]
    resources:
      - clusteroperators
      - clusterversions
      - imagecontentsourcepolicies
      - imagedigestmirrorsets
      - imagetagmirrorsets
    verbs: [get, list]
---
# THE RIGHT TO DRY-RUN IS THE RIGHT TO WRITE: RBAC cannot tell the two apart. Whoever has this role
# can read every Secret and make themselves cluster-admin. Give it only to cluster administrators.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubyl-tui-rehearse
rules:
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions]
    verbs: [create, update]
  # To set blockOwnerDeletion on what a CSV owns.
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions/finalizers]
    verbs: [update]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create, update, patch]
  - apiGroups: [""]
    resources: [configmaps, secrets, serviceaccounts, services]
    verbs: [get, create, update, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [create, update, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, roles]
    verbs: [create, update, patch, bind, escalate]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings]
    verbs: [create, update, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [create, update, patch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [create, update, patch]
  # The other kinds that a bundle may ship.
  - apiGroups:
      - autoscaling.k8s.io
      - console.openshift.io
      - monitoring.coreos.com
      - networking.k8s.io
      - policy
      - scheduling.k8s.io
    resources:
      - consoleclidownloads
      - consolelinks
      - consoleplugins
      - consolequickstarts
      - consoleyamlsamples
      - networkpolicies
      - poddisruptionbudgets
      - priorityclasses
      - prometheusrules
      - servicemonitors
      - verticalpodautoscalers
    verbs: [create, update, patch]
  # To ask what an OperatorGroup's ServiceAccount may do.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
# A patch can change any part of an InstallPlan's spec, and OLM runs plans as cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubyl-tui-approve
rules:
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [patch]
