# Healthy shapes that public charts have.

- name: undeclared-health-port-in-the-arguments
  manifest: |
    $Deployment operator
    $MAIN
      command: [httpd, -f]
      args: [-p, "0.0.0.0:8081"]
      ports: [{name: metrics, containerPort: 8080}]
      readinessProbe: {tcpSocket: {port: 8081}, periodSeconds: 2}
- name: undeclared-health-port-in-a-file
  manifest: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: start}, data: {run: "httpd -f -p 8181"}}
    ---
    $Deployment dns
    $MAIN
      command: [sh, /start/run]
      ports: [{name: dns, containerPort: 53, protocol: UDP}]
      readinessProbe: {tcpSocket: {port: 8181}, periodSeconds: 2}
      volumeMounts: [{name: start, mountPath: /start}]
    volumes: [{name: start, configMap: {name: start}}]
- name: undeclared-health-port-of-both-probes
  # Nothing in the manifest tells this from one mistyped port that was copied.
  may_warn: [runtime.probe-killed]
  manifest: |
    $Deployment proxy
    $MAIN
      command: [sh, -c, "httpd -f -p $((10000 + 254))"]
      ports: [{name: http, containerPort: 80}]
      livenessProbe: {tcpSocket: {port: 10254}}
      readinessProbe: {tcpSocket: {port: 10254}, periodSeconds: 2}
- name: secret-made-by-a-job
  may_warn: [config.missing-secret]
  meanwhile: &makes create secret generic made --from-literal key=value
  manifest: |
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: maker}}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: maker}
    rules: [{apiGroups: [""], resources: [secrets], verbs: [create]}]
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: maker}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: maker}
    subjects: [{kind: ServiceAccount, name: maker, namespace: $NS}]
    ---
    $Job setup
    serviceAccountName: maker
    $MAIN
    ---
    $Deployment web
    $MAIN
      env:
      - {name: KEY, valueFrom: {secretKeyRef: {name: made, key: key}}}
- name: secret-made-by-an-operator
  may_warn: [config.missing-secret]
  meanwhile: *makes
  manifest: |
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: maker}}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: maker}
    rules: [{apiGroups: [""], resources: [secrets], verbs: [get, create]}]
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: maker}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: maker}
    subjects: [{kind: ServiceAccount, name: maker}]
    ---
    $Deployment operator
    serviceAccountName: maker
    $MAIN
    ---
    $DaemonSet agent
    $MAIN
      volumeMounts: [{name: made, mountPath: /made}]
    volumes: [{name: made, secret: {secretName: made}}]
