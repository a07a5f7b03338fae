- name: node-selector
  fails: [schedule.affinity]
  manifest: |
    $Job train
    nodeSelector: {pool: $NS} # fault
    $MAIN
- name: node-affinity
  fails: [schedule.affinity]
  manifest: |
    $StatefulSet db
    affinity: # fault
      nodeAffinity: # or here
        requiredDuringSchedulingIgnoredDuringExecution: # or here
          nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [$NS]}]}] # or here
    $MAIN
- name: taint
  fails: [schedule.taint]
  before: |
    apiVersion: v1
    kind: Node
    metadata: {name: $NS, labels: {pool: $NS}}
    spec: {taints: [{key: $NS, effect: NoSchedule}]}
    status:
      capacity: {cpu: 1, memory: 1Gi, pods: 10}
      conditions: [{type: Ready, status: "True"}]
  until: [taint node $NS node.kubernetes.io/not-ready-]
  manifest: |
    $Deployment web
    nodeSelector: {pool: $NS} # fault
    tolerations: [{key: $NS, effect: NoExecute}] # or here
    $MAIN
- name: too-much-cpu
  fails: [schedule.insufficient-resources]
  manifest: |
    $CronJob nightly
    nodeSelector: {kubernetes.io/hostname: lab}
    $MAIN
      resources: {requests: {cpu: 5000}} # fault
- name: limit-becomes-the-request
  fails: [schedule.insufficient-resources]
  manifest: |
    $Pod app
    nodeSelector: {kubernetes.io/hostname: lab}
    $MAIN
      resources: {limits: {memory: 500Ti}} # fault
- name: too-large-for-a-daemon-set
  fails: [schedule.insufficient-resources]
  manifest: |
    $DaemonSet agent
    $MAIN
      resources: {requests: {memory: 500Ti}} # fault
- name: resource-that-no-node-has
  fails: [schedule.insufficient-resources]
  manifest: |
    $Job train
    $MAIN
      resources: {limits: {example.com/$NS: 1}} # fault
- name: anti-affinity
  fails: [schedule.affinity]
  manifest: |
    $Deployment web 2 # fault
    affinity: # or here
      podAntiAffinity: # or here
        requiredDuringSchedulingIgnoredDuringExecution: # or here
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}} # or here
    nodeSelector: {kubernetes.io/hostname: lab}
    $MAIN
- name: spread-over-a-missing-label
  fails: [schedule.affinity]
  manifest: |
    $Deployment web
    topologySpreadConstraints: # fault
    - {maxSkew: 1, topologyKey: $NS, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}} # or here
    $MAIN
- name: replicas-share-a-host-port
  fails: [schedule.host-port]
  manifest: |
    $Deployment web 2 # fault
    nodeSelector: {kubernetes.io/hostname: lab}
    $MAIN
      ports: [{containerPort: 80, hostPort: 11871}] # or here
- name: not-right-now
  warns: [schedule.insufficient-resources]
  before: |
    apiVersion: v1
    kind: Node
    metadata: {name: $NS, labels: {pool: $NS}}
    spec: {taints: [{key: $NS, effect: NoSchedule}]}
    status:
      capacity: {cpu: 1, memory: 1Gi, pods: 10}
      conditions: [{type: Ready, status: "True"}]
  until:
  - taint node $NS node.kubernetes.io/not-ready-
  - >-
    run holder --image $BUSYBOX --override-type strategic --overrides '{"spec": {"nodeName": "$NS",
    "terminationGracePeriodSeconds": 0, "containers": [{"name": "holder", "resources": {"requests": {"cpu": 1}}}]}}'
  manifest: |
    $Job train
    nodeSelector: {pool: $NS}
    tolerations: [{key: $NS, operator: Exists}]
    $MAIN
      resources: {requests: {cpu: 500m}} # fault

- name: preferences-only
  manifest: |
    $Deployment web 2
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}}
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, preference: {matchExpressions: [{key: pool, operator: Exists}]}}
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: $NS, whenUnsatisfiable: ScheduleAnyway}]
    $MAIN
- name: one-term-is-enough
  manifest: |
    $Job train
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions: [{key: pool, operator: In, values: [$NS]}]
          - matchFields: [{key: metadata.name, operator: In, values: [lab]}]
    $MAIN
- name: affinity-to-the-same-input
  manifest: |
    $Deployment web
    affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}
    $MAIN
    ---
    $Deployment cache
    $MAIN
- name: huge-limit-small-request
  manifest: |
    $Pod app
    $MAIN
      resources: {requests: {memory: 8Mi}, limits: {memory: 1Ti}}
- name: update-takes-its-own-place
  before: |
    $StatefulSet db
    $MAIN
      ports: [{containerPort: 80, hostPort: 11872}]
  manifest: |
    $StatefulSet db
    $MAIN
      ports: [{containerPort: 80, hostPort: 11872}]
      env: [{name: VERSION, value: "2"}]
- name: daemon-set-for-no-node
  may_warn: [schedule.affinity]
  manifest: |
    $DaemonSet agent
    nodeSelector: {pool: $NS}
    $MAIN
