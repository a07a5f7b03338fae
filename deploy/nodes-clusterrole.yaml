# Optional. With it, nbv can say which node lacks what, what holds the room, the quota or the devices, and why no
# volume matches a claim. Without it, that is a gap.
# Listing pods shows their literal environment variables in every namespace, so grant it with care.
#
#   kubectl apply -f nodes-clusterrole.yaml
#   kubectl create clusterrolebinding nbv-nodes --clusterrole nbv-nodes --serviceaccount NAMESPACE:ACCOUNT
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nbv-nodes
rules:
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumes]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.run.ai]
    resources: [queues, podgroups]
    verbs: [get, list, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [get, list, watch]
  - apiGroups: [kai.scheduler]
    resources: [topologies]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources:
      [workloads, localqueues, clusterqueues, cohorts, resourceflavors, admissionchecks, topologies, workloadpriorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceslices, deviceclasses]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodeclaims]
    verbs: [get, list, watch]
