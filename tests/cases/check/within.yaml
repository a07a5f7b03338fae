- name: service-selects-nothing
  warns: [service.no-endpoints]
  manifest: |
    $Deployment web
    $MAIN
      command: [httpd, -f, -p, "8080"]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec:
      selector: {app: wbe} # fault
      ports: [{port: 8080}]
- name: service-targets-another-number
  warns: [service.wrong-port]
  manifest: |
    $Deployment web
    $MAIN
      command: [httpd, -f, -p, "8080"]
      ports: [{containerPort: 8080}]
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec:
      selector: {app: web}
      ports:
      - {port: 80, targetPort: 8000} # fault
- name: service-targets-an-unknown-name
  either: [service.wrong-port]
  manifest: |
    $StatefulSet web
    $MAIN
      command: [httpd, -f, -p, "8080"]
      ports: [{name: web, containerPort: 8080}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec:
      selector: {app: web}
      ports:
      - port: 80
        targetPort: http # fault
- name: update-leaves-a-service-behind
  warns: [service.wrong-port]
  before: |
    $Deployment web
    $MAIN
      command: [httpd, -f, -p, "8080"]
      ports: [{containerPort: 8080}]
    ---
    {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 8080}]}}
  manifest: |
    $Deployment web
    $MAIN
      command: [httpd, -f, -p, "9090"]
      ports: [{containerPort: 9090}] # fault
      readinessProbe: {tcpSocket: {port: 9090}, periodSeconds: 2}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec: {selector: {app: web}, ports: [{port: 8080}]} # or here
- name: readiness-on-an-unknown-name
  fails: [runtime.not-ready]
  manifest: |
    $Deployment web
    $MAIN
      command: [httpd, -f, -p, "8080"]
      ports: [{name: web, containerPort: 8080}]
      readinessProbe:
        tcpSocket: {port: http} # fault
- name: readiness-on-another-number
  warns: [runtime.not-ready]
  manifest: |
    $Pod web
    $MAIN
      command: [httpd, -f, -p, "8080"]
      ports: [{containerPort: 8080}]
      readinessProbe:
        tcpSocket: {port: 8000} # fault
- name: liveness-on-another-number
  warns: [runtime.probe-killed]
  manifest: |
    $Deployment web
    $MAIN
      command: [httpd, -f, -p, "8080"]
      ports: [{containerPort: 8080}]
      livenessProbe:
        httpGet: {port: 80} # fault
        periodSeconds: 2
        failureThreshold: 1
- name: three-references
  fails: [config.missing-secret, config.missing-configmap, image.not-found]
  hidden: [config.missing-secret, image.not-found]
  manifest: |
    $Job train
    containers:
    - name: main
      image: $BUSYBOX:absent # fault
      envFrom:
      - secretRef: {name: tokens} # fault
      volumeMounts: [{name: code, mountPath: /code}]
    volumes:
    - {name: code, configMap: {name: code}} # fault
- name: faults-behind-a-refusal
  fails: [config.missing-service-account, security.admission-denied, config.missing-secret, schedule.affinity]
  hidden: [security.admission-denied, config.missing-secret, schedule.affinity]
  namespace_labels: {pod-security.kubernetes.io/enforce: baseline}
  manifest: |
    $Deployment web
    serviceAccountName: web # fault
    hostPID: true # fault
    nodeSelector: {pool: $NS} # fault
    $MAIN
      envFrom:
      - secretRef: {name: tokens} # fault
- name: faults-behind-an-invalid-field
  fails: [config.invalid, config.missing-configmap]
  hidden: [config.missing-configmap]
  manifest: |
    $Deployment web
    $MAIN
      ports: [{containerPort: 80800}] # fault
      envFrom:
      - configMapRef: {name: settings} # fault
- name: a-fault-in-each-item
  fails: [config.missing-secret, image.not-found]
  manifest: |
    apiVersion: v1
    kind: List
    items:
    - apiVersion: v1
      kind: Pod
      metadata: {name: first}
      spec:
        containers:
        - {name: main, image: $BUSYBOX, envFrom: [{secretRef: {name: tokens}}]} # fault
    - apiVersion: v1
      kind: Pod
      metadata: {name: second}
      spec:
        containers:
        - {name: main, image: $BUSYBOX:absent} # fault

- name: service-by-name-and-number
  manifest: |
    $Deployment web
    $MAIN
      command: [httpd, -f, -p, "8080"]
      ports: [{name: http, containerPort: 8080}]
      readinessProbe: {tcpSocket: {port: http}, periodSeconds: 2}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec:
      selector: {app: web}
      ports: [{name: a, port: 80, targetPort: http}, {name: b, port: 8080}]
- name: no-declared-ports
  manifest: |
    $Deployment web
    $MAIN
      command: [httpd, -f, -p, "8080"]
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
    ---
    {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
- name: services-of-other-pods
  before: |
    $Pod old
    $MAIN
  manifest: |
    $Job train
    $MAIN
    ---
    {apiVersion: v1, kind: Service, metadata: {name: old}, spec: {selector: {app: old}, ports: [{port: 80}]}}
    ---
    {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {type: ExternalName, externalName: db.example.com}}
    ---
    {apiVersion: v1, kind: Service, metadata: {name: by-hand}, spec: {ports: [{port: 80}]}}
- name: services-by-controllers-labels
  manifest: |
    $Job train
    $MAIN
    ---
    {apiVersion: v1, kind: Service, metadata: {name: train}, spec: {clusterIP: None, selector: {job-name: train}}}
    ---
    $StatefulSet db 2
    $MAIN
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: db-1}
    spec: {selector: {statefulset.kubernetes.io/pod-name: db-1}, ports: [{port: 5432}]}
- name: port-of-a-sidecar
  manifest: |
    $Deployment web
    initContainers:
    - name: proxy
      image: $BUSYBOX
      restartPolicy: Always
      command: [httpd, -f, -p, "9000"]
      ports: [{name: proxy, containerPort: 9000}]
    $MAIN
      ports: [{containerPort: 8080}]
      readinessProbe: {tcpSocket: {port: 9000}, periodSeconds: 2}
    ---
    {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: proxy}]}}
# The kubelet discards the result of a probe whose port it cannot resolve, and so never kills the container.
- name: liveness-on-an-unknown-name
  may_warn: [runtime.probe-killed, runtime.not-ready]
  manifest: |
    $Deployment web
    $MAIN
      ports: [{name: web, containerPort: 8080}]
      livenessProbe: {tcpSocket: {port: http}, periodSeconds: 1, failureThreshold: 1}
      readinessProbe: {exec: {command: ["true"]}, initialDelaySeconds: 6, periodSeconds: 2}
- name: octal-modes-and-old-booleans
  manifest: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: code}, data: {run: "#!/bin/sh\nsleep 1d"}}
    ---
    $Pod app
    enableServiceLinks: no
    $MAIN
      command: [/code/run]
      volumeMounts: [{name: code, mountPath: /code, readOnly: yes}]
    volumes:
    - name: code
      configMap:
        name: code
        defaultMode: 0644
        items: [{key: run, path: run, mode: 0755}]
- name: anchors-and-merges
  manifest: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      labels: &labels {app: web}
    spec:
      selector: {matchLabels: *labels}
      template:
        metadata: {labels: *labels}
        spec:
          terminationGracePeriodSeconds: 1
          containers:
          - &main {name: main, image: $BUSYBOX}
          - <<: *main
            name: second
- name: list
  manifest: |
    apiVersion: v1
    kind: List
    items:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
    - apiVersion: v1
      kind: Pod
      metadata: {name: app}
      spec:
        terminationGracePeriodSeconds: 1
        containers: [{name: main, image: $BUSYBOX, envFrom: [{configMapRef: {name: settings}}]}]
- name: generated-name
  manifest: |
    apiVersion: batch/v1
    kind: Job
    metadata: {generateName: train-}
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: main, image: $BUSYBOX, command: ["true"]}]}
- name: as-a-chart-prints-it
  manifest: |
    ---
    # Source: app/templates/disabled.yaml
    ---
    # Source: app/templates/settings.yaml
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      annotations:
      creationTimestamp: null
    data:
      since: 2024-01-01
      inner.yaml: |
        kind: Pod
    ---
    $Deployment web
    nodeSelector:
    tolerations: []
    securityContext:
      null
    serviceAccountName: ""
    priorityClassName: ""
    $MAIN
      env:
      - name: EMPTY
        value:
      resources: {}
    ---
