# States that look like faults and are none, in the format of faults.yaml. They add up, in order, in one shop.

- name: healthy
  effect: [{healthy: true}]

- name: healthy-odd-services
  inject: |
    kubectl create -f - <<END
    apiVersion: v1
    kind: List
    items:
    # Idle: scaled to zero, and nothing calls it.
    - apiVersion: v1
      kind: Service
      metadata: {name: admin}
      spec: {selector: {app: admin}, ports: [{port: 80, targetPort: 8080}]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: admin}
      spec:
        replicas: 0
        selector: {matchLabels: {app: admin}}
        template:
          metadata: {labels: {app: admin}}
          spec: {containers: [{name: admin, image: $IMAGE, command: [/app/serve, --port=8080]}]}
    # Headless, and without ports.
    - apiVersion: v1
      kind: Service
      metadata: {name: cache-peers}
      spec: {clusterIP: None, selector: {app: cache}}
    - apiVersion: v1
      kind: Service
      metadata: {name: gateway}
      spec: {type: ExternalName, externalName: payments.$NS.svc.cluster.local}
    - apiVersion: v1
      kind: Service
      metadata: {name: tax-office}
      spec: {type: ExternalName, externalName: tax.example.com}
    # Without a selector: one with endpoints that someone keeps, and one without any.
    - apiVersion: v1
      kind: Service
      metadata: {name: warehouse}
      spec: {ports: [{port: 5432}]}
    - apiVersion: v1
      kind: Endpoints
      metadata: {name: warehouse}
      subsets: [{addresses: [{ip: 192.0.2.10}], ports: [{port: 5432}]}]
    - apiVersion: v1
      kind: Service
      metadata: {name: archive}
      spec: {ports: [{port: 443}]}
    END
    kubectl set env deployment/checkout PAYMENTS_URL=http://gateway:9000/
  effect: [{healthy: true}]

- name: healthy-undeclared-ports
  # One container declares no port, and another declares only one that its Service does not use.
  inject: |
    kubectl patch deployment/shipping --type json -p '[{"op": "remove", "path": "/spec/template/spec/containers/0/ports"}]'
    kubectl patch deployment/inventory --type json -p '[{"op": "replace",
      "path": "/spec/template/spec/containers/0/ports", "value": [{"name": "metrics", "containerPort": 9090}]}]'
  effect: [{healthy: true}]

- name: healthy-recovered-client
  inject: |
    kubectl scale deployment/payments --replicas 0
    for _ in {1..60}; do
      (($(kubectl logs deployment/checkout | grep -c 'gateway.*Connection refused') < 4)) || break
      sleep 2
    done
    kubectl scale deployment/payments --replicas 1
  effect: [{succeeds: kubectl logs deployment/checkout | grep 'gateway.*Connection refused'}, {healthy: true}]
  lasts: 5

- name: healthy-rollout-in-progress
  inject: kubectl set env deployment/inventory WARM_UP_SECONDS=150
  effect: [{log: inventory, has: loading data}, {unready: inventory}]
