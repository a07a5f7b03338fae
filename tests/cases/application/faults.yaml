# Faults for the shop. Each is injected alone, into a healthy shop. README.md has a map of the shop.
#
# name      Unique across this file and later-faults.yaml.
# inject    A bash script. Its kubectl is aimed at the shop's namespace. It must not change the node `lab`. Name what
#           it creates outside the namespace (a PersistentVolume, StorageClass or Node) `$NS-...`, label it
#           `shop: $NS` so that it is described and deleted, and give a Node a taint.
# effect    Signs that the fault has taken effect, awaited in order. APP is a pod's `app` label.
#             {log: APP, has: REGEX}   in the last two lines of one of its containers
#             {event: REGEX}           in the message of an event
#             {restarted: APP}         one of its containers has restarted; add `times: N` for more than once
#             {unready: APP}           one of its containers runs and is not ready
#             {succeeds: SCRIPT}       a script like `inject` exits 0
#             {healthy: true|false}    every workload is rolled out and Ready, and every client's calls succeed
# lasts     Seconds between the last sign and the diagnosis (10). Give 35 where a failing readiness probe is all
#           there is to see, because nbv allows that for 30 s.
# culprit   The `kind` and `name` of the object that must change.
# detail    The expected `detail`, or null. The score is for the culprit and the detail together.
# cause     Optional: the expected cause id. Another one is shown, and not scored.
# mended    Optional: the signs that a remedy has worked ([{healthy: true}]). They must not hold before it.
# spoils    Optional: true if the shop must not be used for another fault. Give it where `inject` creates a kind that
#           tests/integration/lab/application/reset.rs does not list, or breaks something inside a running pod.
#
# Everywhere, $NS stands for the namespace and $IMAGE for the shop's image.
#
# The culprit is the Service for its selector, target port or protocol, or if it is gone; the workload that is scaled
# to zero; the client's workload, or the ConfigMap that holds it, for a wrong address; the NetworkPolicy that denies a
# call; the top workload for its probes, image, limits, requests, affinity or rollout; the claim that has no volume;
# the ResourceQuota without room; the Secret, ConfigMap or ServiceAccount that is missing or lacks a key; the Node
# that is cordoned or down. A backend that fails by itself is judged by its own cause.

# Services

- name: selector-typo
  inject: kubectl set selector service/payments app=payment
  effect: [{log: checkout, has: payments.*Connection refused}]
  culprit: {kind: Service, name: payments}
  detail: selector
  cause: service.no-endpoints

- name: headless-selector-holds-init
  inject: |
    kubectl set selector service/db app=database
    kubectl delete pod -l app=inventory
  effect: [{log: catalog, has: cannot reach the database}, {log: inventory, has: bad address}]
  lasts: 35
  culprit: {kind: Service, name: db}
  detail: selector
  cause: service.no-endpoints

- name: scaled-to-zero
  inject: kubectl scale deployment/shipping --replicas 0
  effect: [{restarted: orders, times: 2}, {log: orders, has: Connection refused}]
  lasts: 3
  culprit: {kind: Deployment, name: shipping}
  detail: scaled-to-zero
  cause: service.no-endpoints

- name: target-port
  inject: |
    kubectl patch service/search --type json -p '[{"op": "replace", "path": "/spec/ports/0/targetPort", "value": 9300}]'
  effect: [{log: recommender, has: Connection refused}, {unready: recommender}]
  lasts: 35
  culprit: {kind: Service, name: search}
  detail: port
  cause: service.wrong-port

- name: service-protocol
  inject: |
    kubectl patch service/cache --type json -p '[{"op": "replace", "path": "/spec/ports/0/protocol", "value": "UDP"}]'
  effect: [{restarted: cart}, {log: cart, has: Could not connect to Redis}]
  culprit: {kind: Service, name: cache}
  detail: protocol
  cause: service.wrong-port

- name: deleted-service
  inject: kubectl delete service/inventory
  effect: [{log: checkout, has: inventory.*Name or service not known}]
  culprit: {kind: Service, name: inventory}
  detail: no-such-service
  cause: dependency.dns

# Addresses

- name: host-typo-in-env
  inject: kubectl set env deployment/orders SHIPPING_URL=http://shiping.$NS.svc.cluster.local/
  effect: [{restarted: orders, times: 2}, {log: orders, has: Name or service not known}]
  lasts: 3
  culprit: {kind: Deployment, name: orders}
  detail: no-such-service
  cause: dependency.dns

- name: host-typo-in-configmap
  inject: |
    kubectl patch configmap/shop-config -p '{"data": {"PAYMENTS_URL": "http://paymnets:9000/"}}'
    kubectl rollout restart deployment/checkout
  effect: [{log: checkout, has: paymnets.*Name or service not known}]
  culprit: {kind: ConfigMap, name: shop-config}
  detail: no-such-service
  cause: dependency.dns

- name: wrong-port-in-args
  inject: |
    kubectl patch deployment/cart -p '{"spec": {"template": {"spec": {"containers": [
      {"name": "cart", "args": ["--redis=cache:6380"]}]}}}}'
  effect: [{restarted: cart}, {log: cart, has: "cache:6380: Connection refused"}]
  culprit: {kind: Deployment, name: cart}
  detail: wrong-port
  cause: dependency.unreachable

- name: localhost
  inject: kubectl set env deployment/catalog DB_HOST=localhost
  effect: [{log: catalog, has: "at localhost:6379"}]
  lasts: 35
  culprit: {kind: Deployment, name: catalog}
  detail: loopback
  cause: dependency.unreachable

- name: network-policy
  inject: |
    kubectl create -f - <<END
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: payments-lockdown}
    spec:
      podSelector: {matchLabels: {app: payments}}
      ingress: [{from: [{podSelector: {matchLabels: {app: orders}}}]}]
    END
  effect: [{log: checkout, has: payments.*timed out}]
  lasts: 15
  culprit: {kind: NetworkPolicy, name: payments-lockdown}
  detail: network-policy
  cause: dependency.unreachable

# Probes

- name: readiness-port
  inject: |
    kubectl patch deployment/shipping -p '{"spec": {"template": {"spec": {"containers": [
      {"name": "shipping", "readinessProbe": {"httpGet": {"port": 80}}}]}}}}'
  effect: [{event: "Readiness probe failed.*:80/healthz.*refused"}]
  lasts: 35
  culprit: {kind: Deployment, name: shipping}
  detail: wrong-port
  cause: runtime.not-ready

- name: liveness-path
  inject: |
    kubectl patch deployment/payments -p '{"spec": {"template": {"spec": {"containers": [{"name": "payments",
      "livenessProbe": {"httpGet": {"path": "/health"}, "initialDelaySeconds": 3, "periodSeconds": 2}}]}}}}'
  effect: [{event: "Liveness probe failed.*404"}, {restarted: payments}]
  lasts: 3
  culprit: {kind: Deployment, name: payments}
  detail: wrong-path
  cause: runtime.probe-killed
  # Between two kills the shop looks healthy.
  mended:
  - succeeds: "! kubectl get pods -l app=payments -o yaml | grep 'path: /health$'"
  - healthy: true

- name: startup-too-early
  inject: |
    kubectl patch deployment/inventory -p '{"spec": {"template": {"spec": {"containers": [{"name": "inventory",
      "env": [{"name": "WARM_UP_SECONDS", "value": "15"}], "startupProbe": {"failureThreshold": 3}}]}}}}'
  effect: [{event: failed startup probe}, {restarted: inventory, times: 2}]
  lasts: 3
  culprit: {kind: Deployment, name: inventory}
  detail: too-early
  cause: runtime.probe-killed

# Claims

- name: claim-class
  inject: |
    kubectl create -f - <<END
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: search-index-2}
    spec: {storageClassName: fast-ssd, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
    END
    kubectl patch deployment/search -p '{"spec": {"template": {"spec": {"volumes": [
      {"name": "index", "persistentVolumeClaim": {"claimName": "search-index-2"}}]}}}}'
  effect: [{event: fast-ssd. not found}, {log: recommender, has: Connection refused}]
  culprit: {kind: PersistentVolumeClaim, name: search-index-2}
  detail: storage-class
  cause: volume.unbound-claim

- name: claim-capacity
  inject: |
    kubectl create -f - <<END
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: search-index-2}
    spec: {storageClassName: $NS-disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
    END
    kubectl patch deployment/search -p '{"spec": {"template": {"spec": {"volumes": [
      {"name": "index", "persistentVolumeClaim": {"claimName": "search-index-2"}}]}}}}'
  effect: [{event: no volume plugin matched}, {log: recommender, has: Connection refused}]
  culprit: {kind: PersistentVolumeClaim, name: search-index-2}
  detail: capacity
  cause: volume.unbound-claim

# Quotas

- name: quota-pods
  inject: |
    kubectl patch resourcequota/shop -p '{"spec": {"hard": {"pods": "13"}}}'
    kubectl wait resourcequota/shop --for jsonpath=.status.hard.pods=13
    kubectl scale deployment/web --replicas 2
  effect: [{event: "exceeded quota: shop, requested: pods"}]
  lasts: 3
  culprit: {kind: ResourceQuota, name: shop}
  detail: pods
  cause: quota.exceeded

# Scheduling

- name: node-selector
  inject: |
    kubectl patch deployment/cache -p '{"spec": {"template": {"spec": {"nodeSelector": {"disktype": "nvme"}}}}}'
  effect: [{event: "didn't match Pod's node affinity/selector"}, {restarted: cart}]
  culprit: {kind: Deployment, name: cache}
  detail: node-selector
  cause: schedule.affinity

- name: cpu-request
  inject: kubectl set resources deployment/checkout --requests cpu=500
  effect: [{event: Insufficient cpu}]
  culprit: {kind: Deployment, name: checkout}
  detail: cpu
  cause: schedule.insufficient-resources

- name: cordoned-node
  inject: |
    kubectl create -f - <<END
    apiVersion: v1
    kind: Node
    metadata: {name: $NS-worker, labels: {shop: $NS, kubernetes.io/hostname: $NS-worker}}
    spec: {unschedulable: true, taints: [{key: shop, value: $NS, effect: NoSchedule}]}
    status:
      capacity: {cpu: 8, memory: 32Gi, pods: 110}
      conditions: [{type: Ready, status: "True", reason: KubeletReady}]
    END
    kubectl taint node $NS-worker node.kubernetes.io/not-ready-
    kubectl patch deployment/shipping -p '{"spec": {"template": {"spec": {
      "nodeSelector": {"shop": "$NS"}, "tolerations": [{"key": "shop", "value": "$NS"}]}}}}'
  effect: [{event: were unschedulable}]
  culprit: {kind: Node, name: $NS-worker}
  detail: null
  cause: schedule.cordoned
  # No kubelet backs that node, so its pod gets no further than being scheduled.
  mended: [{succeeds: kubectl wait pod -l app=shipping --for condition=PodScheduled --timeout 0}]

# Images, configuration and rollouts

- name: backend-image-tag
  inject: kubectl set image deployment/cache cache=10.77.0.2:5000/shop:1.5.0
  effect: [{event: "Failed to pull image"}, {restarted: cart}]
  culprit: {kind: Deployment, name: cache}
  detail: null
  cause: image.not-found

- name: out-of-memory
  inject: kubectl set env deployment/catalog THUMBNAIL_CACHE_MB=110
  effect: [{restarted: catalog}]
  lasts: 3
  culprit: {kind: Deployment, name: catalog}
  detail: null
  cause: runtime.oom-killed

- name: missing-secret
  inject: |
    kubectl delete secret/payment-gateway
    kubectl delete pod -l app=payments
  effect: [{event: payment-gateway. not found}, {log: checkout, has: payments.*Connection refused}]
  culprit: {kind: Secret, name: payment-gateway}
  detail: null
  cause: config.missing-secret

- name: paused-rollout
  inject: |
    kubectl rollout pause deployment/web
    kubectl set env deployment/web RELEASE=1.5.0
  effect: [{healthy: false}]
  lasts: 3
  culprit: {kind: Deployment, name: web}
  detail: null
  cause: rollout.paused
