- name: pod-security-of-a-pod
  fails: [security.admission-denied]
  namespace_labels: &baseline {pod-security.kubernetes.io/enforce: baseline}
  manifest: |
    $Pod app
    $MAIN
      securityContext:
        privileged: true # fault
- name: pod-security-of-a-daemon-set
  fails: [security.admission-denied]
  namespace_labels: *baseline
  manifest: |
    $DaemonSet agent
    hostPID: true # fault
    $MAIN
- name: pod-security-of-a-cron-job
  fails: [security.admission-denied]
  namespace_labels: &restricted {pod-security.kubernetes.io/enforce: restricted}
  manifest: |
    $CronJob nightly
    $MAIN
      securityContext: # fault
        runAsNonRoot: true
        runAsUser: 1001
        allowPrivilegeEscalation: true # or here
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
- name: pod-security-of-a-new-namespace
  fails: [security.admission-denied]
  manifest: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: $NS-b, labels: {pod-security.kubernetes.io/enforce: baseline}}
    ---
    $Deployment web
    hostNetwork: true # fault
    $MAIN
- name: pod-security-behind-a-new-account
  fails: [security.admission-denied]
  namespace_labels: *baseline
  manifest: |
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
    ---
    $Deployment web
    serviceAccountName: web
    hostIPC: true # fault
    $MAIN
- name: policy-on-pods
  fails: [security.admission-denied]
  before: &policy |
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: $NS}
    spec:
      matchConstraints:
        namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      validations:
      - expression: has(object.metadata.labels) && 'batch.kubernetes.io/job-name' in object.metadata.labels
        message: only Jobs may run here
    ---
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: $NS}
    spec: {policyName: $NS, validationActions: [Deny]}
  until: &refusing ["!run canary --image $BUSYBOX --dry-run=server"]
  manifest: |
    apiVersion: apps/v1 # fault
    kind: Deployment # or here
    metadata: {name: web} # or here
    spec:
      selector: {matchLabels: {app: web}}
      template: # or here
        metadata: {labels: {app: web}} # or here
        spec: {containers: [{name: main, image: $BUSYBOX}]} # or here
- name: webhook-cannot-be-called
  fails: [security.webhook-unavailable]
  before: |
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: $NS}
    webhooks:
    - name: pods.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {service: {namespace: $NS, name: absent}}
      namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
      rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  until: *refusing
  manifest: |
    apiVersion: batch/v1 # fault
    kind: Job # or here
    metadata: {name: train} # or here
    spec:
      template: # or here
        spec: {restartPolicy: Never, containers: [{name: main, image: $BUSYBOX}]} # or here
- name: over-a-limit-range
  fails: [quota.exceeded]
  before: &range |
    apiVersion: v1
    kind: LimitRange
    metadata: {name: limits}
    spec:
      limits:
      - {type: Container, max: {memory: 128Mi}, default: {memory: 32Mi}, defaultRequest: {memory: 16Mi, cpu: 1m}}
  manifest: |
    $StatefulSet db
    $MAIN
      resources: # fault
        limits: {memory: 1Gi} # or here
- name: request-over-the-default-limit
  fails: [config.invalid]
  before: *range
  manifest: |
    $Job train
    $MAIN
      resources: # fault
        requests: {memory: 64Mi} # or here
- name: quota-over-all-replicas
  fails: [quota.exceeded]
  before: &memory-quota |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.memory: 64Mi}}}
  manifest: |
    $Deployment web 3 # fault
    $MAIN
      resources: {requests: {memory: 30Mi}} # or here
- name: quota-under-one-pod
  fails: [quota.exceeded]
  before: *memory-quota
  manifest: |
    $CronJob nightly
    $MAIN
      resources: {requests: {memory: 1Gi}} # fault
- name: quota-over-two-workloads
  either: [quota.exceeded]
  before: *memory-quota
  manifest: |
    $Deployment web 1 # fault
    $MAIN
      resources: {requests: {memory: 40Mi}} # or here
    ---
    $StatefulSet db 1 # or here
    $MAIN
      resources: {requests: {memory: 40Mi}} # or here
- name: quota-of-the-same-input
  fails: [quota.exceeded]
  manifest: |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: 1}}}
    ---
    $StatefulSet db 3 # fault
    $MAIN
- name: quota-with-default-requests
  fails: [quota.exceeded]
  before: |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.memory: 20Mi}}}
    ---
    apiVersion: v1
    kind: LimitRange
    metadata: {name: limits}
    spec: {limits: [{type: Container, defaultRequest: {memory: 16Mi}}]}
  manifest: |
    $StatefulSet db 2 # fault
    $MAIN
- name: quota-wants-a-request
  fails: [quota.exceeded]
  before: *memory-quota
  manifest: |
    $Job train
    containers: # fault
    - {name: main, image: $BUSYBOX} # or here
- name: quota-counts-a-sidecar
  fails: [quota.exceeded]
  before: *memory-quota
  manifest: |
    $Job train
    initContainers:
    - {name: proxy, image: $BUSYBOX, restartPolicy: Always, resources: {requests: {memory: 40Mi}}} # fault
    $MAIN
      resources: {requests: {memory: 40Mi}} # or here
- name: quota-of-objects
  fails: [quota.exceeded]
  before: |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {count/jobs.batch: 0}}}
  manifest: |
    {apiVersion: batch/v1, kind: Job, metadata: {name: train}, # fault
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: $BUSYBOX}]}}}}
- name: scale-up-over-a-full-quota
  fails: [quota.exceeded]
  before: &full-quota |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: 1}}}
    ---
    $Deployment web
    $MAIN
  manifest: |
    $Deployment web 2 # fault
    $MAIN
# With one replica, a rolling update stops no pod until the new one is ready.
- name: rollout-cannot-surge
  fails: [quota.exceeded]
  before: *full-quota
  manifest: |
    $Deployment web 1 # fault
    $MAIN
      env: [{name: VERSION, value: "2"}]
- name: request-over-limit
  fails: [config.invalid]
  manifest: |
    $Deployment web
    $MAIN
      resources:
        limits: {memory: 16Mi}
        requests: {memory: 32Mi} # fault
- name: mount-without-a-volume
  fails: [config.invalid]
  manifest: |
    $Job train
    $MAIN
      volumeMounts:
      - mountPath: /data
        name: data # fault
# The API server does not hold a StatefulSet's mounts against its volumes, only its pods'.
- name: mount-without-a-volume-in-a-stateful-set
  fails: [config.invalid]
  manifest: |
    $StatefulSet db
    $MAIN
      volumeMounts:
      - {name: data, mountPath: /data} # fault
- name: unknown-field
  fails: [config.invalid]
  manifest: |
    $Deployment web
    $MAIN
      resource: {limits: {memory: 16Mi}} # fault
- name: number-for-a-string
  fails: [config.invalid]
  manifest: |
    $Pod app
    $MAIN
      env:
      - {name: HOST, value: db}
      - {name: PORT, value: 5432} # fault
# kubectl reads YAML 1.1, where this is a boolean.
- name: yes-for-a-string
  fails: [config.invalid]
  manifest: |
    $Pod app
    $MAIN
      env:
      - {name: DEBUG, value: yes} # fault
- name: selector-misses-the-template
  fails: [config.invalid]
  manifest: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}} # fault
      template:
        metadata: {labels: {app: www}} # or here
        spec: {containers: [{name: main, image: $BUSYBOX}]}
- name: removed-api-version
  fails: [config.invalid]
  manifest: |
    apiVersion: batch/v1beta1 # fault
    kind: CronJob
    metadata: {name: nightly}
    spec:
      schedule: 0 0 * * *
      jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: $BUSYBOX}]}}}}
- name: invalid-schedule
  fails: [config.invalid]
  manifest: |
    apiVersion: batch/v1
    kind: CronJob
    metadata: {name: nightly}
    spec:
      schedule: 0 25 * * * # fault
      jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: $BUSYBOX}]}}}}
- name: date-that-never-comes
  either: [cron.invalid-schedule]
  manifest: |
    apiVersion: batch/v1
    kind: CronJob
    metadata: {name: nightly}
    spec:
      schedule: 0 0 30 2 * # fault
      jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: $BUSYBOX, command: ["true"]}]}}}}
# A template's image may have a space around it, and a pod's may not.
- name: valid-only-as-a-template
  fails: [config.invalid]
  manifest: |
    $Job train
    containers:
    - name: main
      image: "$BUSYBOX " # fault
- name: name-too-long-for-its-pods
  fails: [config.invalid]
  manifest: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: a-name-that-leaves-no-room-for-the-hash-in-its-pods-label} # fault
    spec:
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: main, image: $BUSYBOX}]}
- name: immutable-configmap
  fails: [config.invalid]
  before: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, immutable: true, data: {mode: fast}}
  manifest: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    immutable: true
    data: {mode: slow} # fault
- name: immutable-job
  fails: [config.invalid]
  before: |
    $Job train
    $MAIN
  manifest: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: train}
    spec:
      template: # fault
        spec: {restartPolicy: Never, containers: [{name: main, image: $BUSYBOX, args: [sleep, "9"]}]} # or here
- name: immutable-selector
  fails: [config.invalid]
  before: |
    $Deployment web 0
    $MAIN
  manifest: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web, tier: front}} # fault
      template:
        metadata: {labels: {app: web, tier: front}}
        spec: {containers: [{name: main, image: $BUSYBOX}]}

- name: meets-restricted
  namespace_labels: *restricted
  manifest: |
    $Deployment web
    securityContext: {runAsNonRoot: true, runAsUser: 1001, seccompProfile: {type: RuntimeDefault}}
    $MAIN
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
- name: pod-security-only-warns
  may_warn: [security.admission-denied]
  namespace_labels: {pod-security.kubernetes.io/warn: restricted}
  manifest: |
    $Job train
    $MAIN
- name: input-relaxes-pod-security
  before: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: $NS-b, labels: {pod-security.kubernetes.io/enforce: restricted}}
  manifest: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: $NS-b, labels: {pod-security.kubernetes.io/enforce: baseline}}
    ---
    $Deployment web
    $MAIN
- name: policy-wants-a-controllers-label
  before: *policy
  until: *refusing
  manifest: |
    $CronJob nightly
    $MAIN
- name: webhook-may-be-ignored
  before: |
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: $NS}
    webhooks:
    - name: pods.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      failurePolicy: Ignore
      clientConfig: {service: {namespace: $NS, name: absent}}
      namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
      rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  manifest: |
    $Pod app
    $MAIN
- name: defaults-satisfy-the-quota
  before: |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {limits.memory: 64Mi}}}
    ---
    {apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, default: {memory: 32Mi}}]}}
  manifest: |
    $Deployment web 2
    $MAIN
- name: input-brings-the-defaults
  before: *memory-quota
  manifest: |
    {apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, default: {memory: 32Mi}}]}}
    ---
    $Deployment web
    $MAIN
- name: input-raises-the-quota
  before: *full-quota
  manifest: |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: 2}}}
    ---
    $Deployment web 2
    $MAIN
- name: input-raises-the-limit-range
  before: *range
  manifest: |
    {apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}
    ---
    $Deployment web
    $MAIN
      resources: {requests: {memory: 8Mi}, limits: {memory: 512Mi}}
- name: input-frees-the-quota-later
  may_warn: [quota.exceeded]
  before: *full-quota
  manifest: |
    $Deployment next
    $MAIN
    ---
    $Deployment web 0
    $MAIN
- name: unchanged-within-a-full-quota
  before: *full-quota
  manifest: |
    $Deployment web
    $MAIN
- name: update-within-a-full-quota
  before: |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: 1}}}
    ---
    $StatefulSet db
    $MAIN
  manifest: |
    $StatefulSet db
    $MAIN
      env: [{name: VERSION, value: "2"}]
- name: recreate-within-a-full-quota
  before: *full-quota
  manifest: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      strategy: {type: Recreate, rollingUpdate: null}
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, image: $BUSYBOX, args: [sleep, 1d]}]}
- name: quota-of-another-scope
  before: |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: 0}, scopes: [Terminating]}}
  manifest: |
    $Deployment web
    $MAIN
- name: init-containers-do-not-add-up
  before: *memory-quota
  manifest: |
    $Job train
    initContainers:
    - {name: first, image: $BUSYBOX, command: ["true"], resources: {requests: {memory: 64Mi}}}
    $MAIN
      resources: {requests: {memory: 0.0625Gi}}
- name: completions-run-in-turn
  before: |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: 1}}}
  manifest: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: train}
    spec:
      completions: 50
      completionMode: Indexed
      template:
        spec: {restartPolicy: Never, terminationGracePeriodSeconds: 1, containers: [{name: main, image: $BUSYBOX}]}
- name: unchanged-job-and-pod
  before: &running |
    $Job train
    $MAIN
    ---
    $Pod app
    $MAIN
  manifest: *running
