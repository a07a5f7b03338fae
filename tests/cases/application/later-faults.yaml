# Faults that were written after the rules, and are scored apart. The top of faults.yaml describes the format.
# They are model-labelled, without sight of the rules or of nbv's answers.

# Services

- name: selector-wants-unreleased-version
  inject: kubectl set selector service/catalog app=catalog,version=v2
  effect: [{log: shopper, has: "error: 502"}]
  culprit: {kind: Service, name: catalog}
  detail: selector
  cause: service.no-endpoints

- name: target-port-name-unknown
  inject: |
    kubectl patch service/web --type json -p '[{"op": "replace", "path": "/spec/ports/0/targetPort", "value": "http-web"}]'
  effect: [{log: shopper, has: Failed to connect to web}]
  culprit: {kind: Service, name: web}
  detail: port
  cause: service.wrong-port

- name: target-port-left-out
  # It then defaults to the Service's own port.
  inject: |
    kubectl patch service/checkout --type json -p '[{"op": "remove", "path": "/spec/ports/0/targetPort"}]'
  effect: [{log: shopper, has: "error: 502"}]
  culprit: {kind: Service, name: checkout}
  detail: port
  cause: service.wrong-port

- name: database-scaled-to-zero
  # The chain is shopper, web, checkout, inventory's init container, db.
  inject: |
    kubectl scale statefulset/db --replicas 0
    kubectl wait pod/db-0 --for delete --timeout 60s
    kubectl delete pod -l app=inventory
  effect:
  - {log: inventory, has: bad address}
  - {log: checkout, has: inventory.*Connection refused}
  - {unready: catalog}
  culprit: {kind: StatefulSet, name: db}
  detail: scaled-to-zero
  cause: service.no-endpoints

# Addresses

- name: namespace-of-another-environment
  inject: kubectl set env deployment/shopper SHOP_URL=http://web.shop-staging.svc.cluster.local
  effect: [{log: shopper, has: Could not resolve host}]
  culprit: {kind: Deployment, name: shopper}
  detail: no-such-service
  cause: dependency.dns

- name: container-port-in-nginx-upstream
  inject: |
    kubectl get configmap/web-nginx -o yaml | sed 's|http://catalog/|http://catalog:8080/|' | kubectl replace -f -
    kubectl rollout restart deployment/web
    kubectl rollout status deployment/web --timeout 90s
  effect: [{log: web, has: "upstream: .http://[0-9.]+:8080/"}, {log: shopper, has: "error: 50[24]"}]
  culprit: {kind: ConfigMap, name: web-nginx}
  detail: wrong-port
  cause: dependency.unreachable

- name: cron-job-calls-old-name
  inject: |
    kubectl patch cronjob/report --type json -p '[{"op": "replace",
      "path": "/spec/jobTemplate/spec/template/spec/containers/0/command/4", "value": "http://catalog-service/"}]'
    kubectl create job report-manual --from cronjob/report
  effect:
  - {log: report, has: Could not resolve host}
  - {event: reached the specified backoff limit}
  lasts: 3
  culprit: {kind: CronJob, name: report}
  detail: no-such-service
  cause: dependency.dns
  # The failed Job stays failed.
  mended: [{succeeds: "! kubectl get cronjob/report -o yaml | grep catalog-service"}]

- name: server-binds-loopback
  # Its probe runs inside the pod, so it stays Ready.
  inject: |
    kubectl patch deployment/search -p '{"spec": {"template": {"spec": {"containers": [{"name": "search",
      "env": [{"name": "BIND_ADDRESS", "value": "127.0.0.1"}],
      "readinessProbe": {"httpGet": null, "exec": {"command": ["curl", "-fsS", "http://127.0.0.1:9200/healthz"]}}}]}}}}'
    kubectl rollout status deployment/search --timeout 90s
  effect: [{log: search, has: listening on 127.0.0.1}, {log: recommender, has: Connection refused}, {unready: recommender}]
  lasts: 35
  culprit: {kind: Deployment, name: search}
  detail: loopback
  cause: dependency.unreachable

- name: policy-allows-service-port
  # A policy sees the pod's port, which is 8080.
  inject: |
    kubectl create -f - <<END
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: allow-orders}
    spec:
      podSelector: {matchLabels: {app: shipping}}
      ingress: [{from: [{podSelector: {matchLabels: {app: orders}}}], ports: [{port: 80}]}]
    END
  effect: [{restarted: orders, times: 2}, {log: orders, has: timed out}]
  lasts: 3
  culprit: {kind: NetworkPolicy, name: allow-orders}
  detail: network-policy
  cause: dependency.unreachable

# Probes

- name: readiness-https-to-plain-port
  inject: |
    kubectl patch deployment/web -p '{"spec": {"template": {"spec": {"containers": [
      {"name": "web", "readinessProbe": {"httpGet": {"scheme": "HTTPS"}}}]}}}}'
  effect: [{event: "Readiness probe failed.*HTTP response to HTTPS client"}]
  lasts: 35
  culprit: {kind: Deployment, name: web}
  detail: wrong-protocol
  cause: runtime.not-ready

- name: liveness-deep-check-times-out
  inject: |
    kubectl patch deployment/checkout -p '{"spec": {"template": {"spec": {"containers": [{"name": "checkout",
      "livenessProbe": {"httpGet": {"path": "/healthz/deep", "port": "http"}, "initialDelaySeconds": 8, "periodSeconds": 2}}]}}}}'
  effect: [{event: "Liveness probe failed.*(deadline exceeded|Timeout)"}, {restarted: checkout, times: 2}]
  lasts: 3
  culprit: {kind: Deployment, name: checkout}
  detail: timeout
  cause: runtime.probe-killed
  # Between two kills the shop looks healthy.
  mended:
  - succeeds: "! kubectl describe pods -l app=checkout | grep 'healthz/deep.* timeout=1s'"
  - healthy: true

- name: startup-probe-of-another-cache
  # 11211 is memcached's port.
  inject: |
    kubectl patch deployment/cache -p '{"spec": {"template": {"spec": {"containers": [{"name": "cache",
      "startupProbe": {"tcpSocket": {"port": 11211}, "periodSeconds": 2, "failureThreshold": 5}}]}}}}'
  effect: [{event: "Startup probe failed.*:11211.*refused"}, {restarted: cache, times: 2}, {restarted: cart}]
  lasts: 3
  culprit: {kind: Deployment, name: cache}
  detail: wrong-port
  cause: runtime.probe-killed

# Claims

- name: claim-never-created
  inject: |
    kubectl patch deployment/payments -p '{"spec": {"template": {"spec": {
      "volumes": [{"name": "ledger", "persistentVolumeClaim": {"claimName": "payments-ledger"}}],
      "containers": [{"name": "payments", "volumeMounts": [{"name": "ledger", "mountPath": "/ledger"}]}]}}}}'
  effect: [{event: payments-ledger. not found}]
  culprit: {kind: PersistentVolumeClaim, name: payments-ledger}
  detail: missing
  cause: volume.unbound-claim

- name: claim-wants-many-writers
  inject: |
    kubectl create -f - <<END
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: uploads}
    spec: {storageClassName: $NS-disk, accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
    END
    kubectl patch deployment/catalog -p '{"spec": {"template": {"spec": {
      "volumes": [{"name": "uploads", "persistentVolumeClaim": {"claimName": "uploads"}}],
      "containers": [{"name": "catalog", "volumeMounts": [{"name": "uploads", "mountPath": "/uploads"}]}]}}}}'
  effect: [{event: no volume plugin matched}, {event: unbound immediate PersistentVolumeClaims}]
  culprit: {kind: PersistentVolumeClaim, name: uploads}
  detail: access-mode
  cause: volume.unbound-claim

- name: claim-copied-with-its-volume-name
  inject: |
    kubectl create -f - <<END
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: cache-data}
    spec:
      storageClassName: $NS-disk
      volumeName: $(kubectl get pvc/search-index -o jsonpath={.spec.volumeName})
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 2Gi}}
    END
    kubectl patch deployment/cache -p '{"spec": {"template": {"spec": {
      "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "cache-data"}}],
      "containers": [{"name": "cache", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}]}}}}'
  effect: [{event: already bound to a different claim}, {restarted: cart}]
  culprit: {kind: PersistentVolumeClaim, name: cache-data}
  detail: volume-taken
  cause: volume.unbound-claim

# Quotas

- name: quota-lowered-below-use
  # Nothing fails until a pod has to be replaced.
  inject: |
    kubectl patch resourcequota/shop -p '{"spec": {"hard": {"limits.memory": "512Mi"}}}'
    kubectl wait resourcequota/shop --for 'jsonpath=.status.hard.limits\.memory=512Mi'
    kubectl delete pod -l app=payments
  effect:
  - {event: "exceeded quota: shop, requested: limits.memory"}
  - {log: checkout, has: payments.*Connection refused}
  culprit: {kind: ResourceQuota, name: shop}
  detail: limits.memory
  cause: quota.exceeded

- name: second-quota-stops-a-job
  inject: |
    kubectl create quota team-budget --hard cpu=50m
    kubectl wait resourcequota/team-budget --for jsonpath=.status.used.cpu
    kubectl create -f - <<END
    apiVersion: batch/v1
    kind: Job
    metadata: {name: reindex}
    spec:
      template:
        metadata: {labels: {app: reindex}}
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 0
          containers:
          - {name: reindex, image: $IMAGE, command: [curl, -fsS, "http://search:9200/"], resources: {requests: {cpu: 45m}}}
    END
  effect: [{event: "exceeded quota: team-budget, requested: cpu"}]
  lasts: 3
  culprit: {kind: ResourceQuota, name: team-budget}
  detail: cpu
  cause: quota.exceeded

# Scheduling

- name: anti-affinity-blocks-own-rollout
  # The old pod holds the only node, and stays until the new one is Ready.
  inject: |
    kubectl patch deployment/orders -p '{"spec": {"template": {"spec": {"affinity": {"podAntiAffinity": {
      "requiredDuringSchedulingIgnoredDuringExecution": [
        {"labelSelector": {"matchLabels": {"app": "orders"}}, "topologyKey": "kubernetes.io/hostname"}]}}}}}}'
  effect: [{event: "didn't match pod anti-affinity rules"}]
  culprit: {kind: Deployment, name: orders}
  detail: pod-anti-affinity
  cause: schedule.affinity

- name: spread-over-zones-that-no-node-has
  inject: |
    kubectl patch deployment/search -p '{"spec": {"template": {"spec": {"topologySpreadConstraints": [{"maxSkew": 1,
      "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule",
      "labelSelector": {"matchLabels": {"app": "search"}}}]}}}}'
  effect: [{event: "didn't match pod topology spread constraints"}, {unready: recommender}]
  culprit: {kind: Deployment, name: search}
  detail: topology-spread
  cause: schedule.affinity

- name: gpu-on-a-cluster-without-one
  inject: kubectl set resources deployment/recommender --limits nvidia.com/gpu=1
  effect: [{event: Insufficient nvidia.com/gpu}]
  culprit: {kind: Deployment, name: recommender}
  detail: nvidia.com/gpu
  cause: schedule.insufficient-resources

# Images

- name: init-image-in-private-repository
  inject: |
    kubectl patch deployment/inventory -p '{"spec": {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}}'
    kubectl set image deployment/inventory wait-for-db=10.77.0.2:5001/denied/busybox
  effect: [{event: "Failed to pull image.*denied/busybox"}, {log: checkout, has: inventory.*Connection refused}]
  culprit: {kind: Deployment, name: inventory}
  detail: null
  cause: image.auth

- name: image-tag-not-substituted
  inject: kubectl set image deployment/cart 'cart=10.77.0.2:5000/shop:${GIT_SHA}'
  effect: [{event: invalid reference format}]
  lasts: 3
  culprit: {kind: Deployment, name: cart}
  detail: null
  cause: image.invalid-name

# Rollouts

- name: release-renames-a-variable
  inject: kubectl set env deployment/checkout INVENTORY_URL- INVENTORY_ADDRESS=http://inventory:8080/
  effect: [{restarted: checkout, times: 2}, {log: checkout, has: "KeyError: 'INVENTORY_URL'"}]
  lasts: 3
  culprit: {kind: Deployment, name: checkout}
  detail: null
  cause: config.missing-env

- name: stateful-set-undone-but-stuck
  inject: |
    kubectl set image statefulset/db db=10.77.0.2:5000/shop:7.4-alpine
    for _ in {1..60}; do
      [[ $(kubectl get pod/db-0 --no-headers) != *Image* ]] || break
      sleep 1
    done
    kubectl rollout undo statefulset/db
  effect:
  - succeeds: kubectl get statefulset/db -o jsonpath='{..image}' | grep -F $IMAGE
  - succeeds: kubectl get pod/db-0 --no-headers | grep Image
  - {unready: catalog}
  # The StatefulSet is right again, and only its pod has to go.
  culprit: {kind: Pod, name: db-0}
  detail: null
  cause: rollout.stale-pod
