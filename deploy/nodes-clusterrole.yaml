# Optional. With it, nbv can say which node lacks what, what holds the room, and why no volume matches a claim.
# Without it, that is a gap.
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
    resources: [nodes, persistentvolumes]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods, namespaces]
    verbs: [list]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues, podgroups]
    verbs: [get, list]
