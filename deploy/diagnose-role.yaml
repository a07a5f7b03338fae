# What `nbv diagnose`, `nbv podgroup explain` and `nbv snapshot` need in a namespace. It cannot read Secrets.
#
#   kubectl apply -n NAMESPACE -f diagnose-role.yaml
#   kubectl create rolebinding nbv-diagnose -n NAMESPACE --role nbv-diagnose --serviceaccount NAMESPACE:ACCOUNT
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nbv-diagnose
rules:
  - apiGroups: [""]
    resources: [pods, events, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services, configmaps, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets, controllerrevisions]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  # Optional from here on. A namespace's admin may lack these rights, and then cannot grant them: see docs/ci.md.
  - apiGroups: [build.openshift.io]
    resources: [builds, buildconfigs]
    verbs: [get, list, watch]
  - apiGroups: [image.openshift.io]
    resources: [imagestreams, imagestreamtags, imagestreamimages]
    verbs: [get, list]
  - apiGroups: [tekton.dev]
    resources: [pipelineruns, taskruns]
    verbs: [get, list, watch]
  - apiGroups: [mlops.mlops.dev]
    resources: [notebookvalidationjobs]
    verbs: [get, list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [get, list, watch]
