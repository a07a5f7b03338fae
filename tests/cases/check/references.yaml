- name: secret-in-env
  fails: [config.missing-secret]
  before: &settings |
    {apiVersion: v1, kind: Secret, metadata: {name: db-login}, stringData: {user: app, password: example}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: fast}, binaryData: {blob: AAEC}}
  manifest: |
    $Job train
    $MAIN
      env:
      - name: PASSWORD
        valueFrom:
          secretKeyRef:
            name: db-logins # fault
            key: password
- name: secret-in-env-from
  fails: [config.missing-secret]
  manifest: |
    $CronJob nightly
    $MAIN
      envFrom:
      - secretRef:
          name: tokens # fault
- name: secret-in-volume
  fails: [config.missing-secret]
  manifest: |
    $StatefulSet db
    $MAIN
      volumeMounts: [{name: tls, mountPath: /tls}]
    volumes:
    - name: tls
      secret:
        secretName: db-tls # fault
- name: secret-in-projection
  fails: [config.missing-secret]
  before: *settings
  manifest: |
    $DaemonSet agent
    $MAIN
      volumeMounts: [{name: all, mountPath: /all}]
    volumes:
    - name: all
      projected:
        sources:
        - configMap: {name: settings}
        - secret:
            name: settings # fault
- name: secret-key-in-env
  fails: [config.missing-key]
  before: *settings
  manifest: |
    $Deployment web
    $MAIN
      env:
      - name: PASSWORD
        valueFrom:
          secretKeyRef:
            name: db-login
            key: passwd # fault
- name: secret-key-of-the-same-input
  fails: [config.missing-key]
  manifest: |
    {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: app}}
    ---
    $Pod app
    $MAIN
      volumeMounts: [{name: login, mountPath: /login}]
    volumes:
    - name: login
      secret:
        secretName: login
        items:
        - {key: user, path: user}
        - {key: token, path: token} # fault
- name: configmap-in-init-container
  fails: [config.missing-configmap]
  before: *settings
  manifest: |
    $Deployment web
    initContainers:
    - name: migrate
      image: $BUSYBOX
      command: ["true"]
      envFrom:
      - configMapRef: {name: setings} # fault
    $MAIN
- name: configmap-in-volume
  fails: [config.missing-configmap]
  manifest: |
    $Job train
    $MAIN
      volumeMounts: [{name: code, mountPath: /code}]
    volumes:
    - name: code
      configMap:
        name: code # fault
- name: configmap-of-another-namespace
  fails: [config.missing-configmap]
  before: *settings
  manifest: |
    {apiVersion: v1, kind: Namespace, metadata: {name: $NS-b}}
    ---
    $Deployment web
    $MAIN
      envFrom:
      - configMapRef: {name: settings} # fault
- name: configmap-key-in-projection
  fails: [config.missing-key]
  before: *settings
  manifest: |
    $CronJob nightly
    $MAIN
      volumeMounts: [{name: all, mountPath: /all}]
    volumes:
    - name: all
      projected:
        sources:
        - configMap:
            name: settings
            items:
            - key: Mode # fault
              path: mode
# The kubelet takes variables only from `data`.
- name: binary-key-in-env
  fails: [config.missing-key]
  before: *settings
  manifest: |
    $Pod app
    $MAIN
      env:
      - name: BLOB
        valueFrom:
          configMapKeyRef: {name: settings, key: blob} # fault
- name: update-removes-a-key
  fails: [config.missing-key]
  before: *settings
  manifest: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {speed: fast}}
    ---
    $Deployment web
    $MAIN
      env:
      - name: MODE
        valueFrom:
          configMapKeyRef: {name: settings, key: mode} # fault
- name: account-of-a-pod
  fails: [config.missing-service-account]
  manifest: |
    $Pod app
    serviceAccountName: trainer # fault
    $MAIN
- name: account-of-a-deployment
  fails: [config.missing-service-account]
  before: |
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: web-account}}
  manifest: |
    $Deployment web
    serviceAccountName: web-acount # fault
    $MAIN
- name: account-by-its-old-field
  fails: [config.missing-service-account]
  manifest: |
    $Job train
    serviceAccount: trainer # fault
    $MAIN
- name: priority-class
  fails: [config.invalid]
  manifest: |
    $Job train
    priorityClassName: $NS # fault
    $MAIN
- name: runtime-class
  fails: [config.invalid]
  manifest: |
    $DaemonSet agent
    runtimeClassName: $NS # fault
    $MAIN
- name: claim-missing
  fails: [volume.unbound-claim]
  manifest: |
    $Job train
    $MAIN
      volumeMounts: [{name: data, mountPath: /data}]
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: datasets # fault
# The scheduler wants the claim whether or not a container mounts it.
- name: claim-missing-and-unmounted
  fails: [volume.unbound-claim]
  manifest: |
    $Pod app
    $MAIN
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: datasets} # fault
- name: claim-of-a-missing-class
  fails: [volume.unbound-claim]
  manifest: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: $NS # fault
      resources: {requests: {storage: 1Mi}}
    ---
    $Deployment web
    $MAIN
      volumeMounts: [{name: data, mountPath: /data}]
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: data} # or here
- name: claim-template-of-a-missing-class
  fails: [volume.unbound-claim]
  manifest: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers:
          - {name: main, image: $BUSYBOX, volumeMounts: [{name: data, mountPath: /data}]}
      volumeClaimTemplates:
      - metadata: {name: data}
        spec:
          accessModes: [ReadWriteOnce]
          storageClassName: $NS # fault
          resources: {requests: {storage: 1Mi}}
- name: claim-larger-than-its-volume
  fails: [volume.unbound-claim]
  before: |
    {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: kubernetes.io/no-provisioner}
    ---
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: $NS}
    spec: {storageClassName: $NS, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /run}}
  manifest: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data} # fault
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: $NS # or here
      resources: {requests: {storage: 5Gi}} # or here
    ---
    $Pod app
    $MAIN
      volumeMounts: [{name: data, mountPath: /data}]
    volumes:
    - name: data
      persistentVolumeClaim: {claimName: data} # or here
- name: device-claim-template
  fails: [device.missing-claim]
  manifest: |
    $Job train
    $MAIN
      resources: {claims: [{name: gpu}]}
    resourceClaims:
    - {name: gpu, resourceClaimTemplateName: one-gpu} # fault
- name: device-class
  fails: [device.missing-class]
  manifest: |
    apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    metadata: {name: one-gpu}
    spec:
      spec:
        devices:
          requests:
          - {name: gpu, exactly: {deviceClassName: $NS}} # fault
    ---
    $Pod app
    $MAIN
      resources: {claims: [{name: gpu}]}
    resourceClaims:
    - {name: gpu, resourceClaimTemplateName: one-gpu} # or here

- name: references-in-place
  before: *settings
  manifest: |
    $CronJob nightly
    $MAIN
      envFrom: [{secretRef: {name: db-login}}, {configMapRef: {name: settings}, prefix: APP_}]
      env:
      - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db-login, key: password}}}
      volumeMounts: [{name: blob, mountPath: /blob}]
    volumes:
    - {name: blob, configMap: {name: settings, items: [{key: blob, path: blob}]}}
- name: optional-objects
  manifest: |
    $Deployment web
    $MAIN
      envFrom: [{secretRef: {name: a, optional: true}}, {configMapRef: {name: b, optional: true}}]
      env:
      - {name: C, valueFrom: {secretKeyRef: {name: c, key: c, optional: true}}}
      volumeMounts: [{name: d, mountPath: /d}, {name: e, mountPath: /e}]
    volumes:
    - {name: d, secret: {secretName: d, optional: true}}
    - {name: e, projected: {sources: [{configMap: {name: e, optional: true}}, {secret: {name: f, optional: true}}]}}
- name: optional-keys
  before: *settings
  manifest: |
    $Job train
    $MAIN
      env:
      - {name: A, valueFrom: {configMapKeyRef: {name: settings, key: absent, optional: true}}}
      volumeMounts: [{name: b, mountPath: /b}]
    volumes:
    - {name: b, secret: {secretName: db-login, optional: true, items: [{key: absent, path: b}]}}
- name: unmounted-volumes
  may_warn: [config.missing-secret, config.missing-configmap]
  manifest: |
    $Pod app
    $MAIN
    volumes:
    - {name: a, secret: {secretName: absent}}
    - {name: b, configMap: {name: absent}}
- name: needless-pull-secret
  may_warn: [config.missing-secret]
  manifest: |
    $Deployment web
    imagePullSecrets: [{name: absent}]
    $MAIN
- name: made-later-in-the-input
  manifest: |
    $Deployment web
    serviceAccountName: web
    $MAIN
      env:
      - {name: A, valueFrom: {secretKeyRef: {name: login, key: plain}}}
      - {name: B, valueFrom: {secretKeyRef: {name: login, key: coded}}}
      - {name: C, valueFrom: {configMapKeyRef: {name: settings, key: empty}}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {plain: a}, data: {coded: Yg==}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {empty: ""}}
    ---
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
- name: update-adds-a-key
  before: *settings
  manifest: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {speed: fast}}
    ---
    $Pod app
    $MAIN
      env:
      - {name: SPEED, valueFrom: {configMapKeyRef: {name: settings, key: speed}}}
# `apply` leaves alone a key that it did not write.
- name: update-keeps-a-foreign-key
  before: *settings
  until: ['patch configmap settings -p ''{"data": {"added": "later"}}''']
  manifest: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: slow}}
    ---
    $Pod app
    $MAIN
      env:
      - {name: ADDED, valueFrom: {configMapKeyRef: {name: settings, key: added}}}
- name: new-namespace
  manifest: |
    {apiVersion: v1, kind: Namespace, metadata: {name: $NS-b}}
    ---
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: $NS-b}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS-b}, data: {mode: fast}}
    ---
    $StatefulSet web
    serviceAccountName: web
    $MAIN
      envFrom: [{configMapRef: {name: settings}}]
- name: what-every-new-namespace-gets
  manifest: |
    {apiVersion: v1, kind: Namespace, metadata: {name: $NS-b}}
    ---
    $Deployment web
    serviceAccountName: default
    $MAIN
      volumeMounts: [{name: api, mountPath: /api}]
    volumes:
    - name: api
      projected:
        sources:
        - serviceAccountToken: {path: token}
        - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
- name: new-account-of-a-pod
  manifest: |
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: trainer}}
    ---
    $Pod app
    serviceAccountName: trainer
    $MAIN
- name: token-that-the-cluster-fills-in
  manifest: |
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: robot, annotations: {kubernetes.io/service-account.name: robot}}
    type: kubernetes.io/service-account-token
    ---
    $Deployment web
    $MAIN
      env:
      - {name: NAMESPACE, valueFrom: {secretKeyRef: {name: robot, key: namespace}}}
- name: new-classes
  manifest: |
    {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: $NS}, value: 0, preemptionPolicy: Never}
    ---
    {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: $NS}, handler: runc}
    ---
    $Job train
    priorityClassName: $NS
    runtimeClassName: $NS
    $MAIN
# A static volume's class is only a name to match, and needs no StorageClass.
- name: new-static-volume
  manifest: |
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: $NS}
    spec: {storageClassName: $NS, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /run}}
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
    ---
    $Deployment web
    $MAIN
      volumeMounts: [{name: data, mountPath: /data, readOnly: true}]
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
# A claim template takes the place of the pod's volume of the same name.
- name: claim-template-waits-for-its-pod
  before: |
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: $NS}
    provisioner: kubernetes.io/no-provisioner
    volumeBindingMode: WaitForFirstConsumer
    ---
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: $NS}
    spec: {storageClassName: $NS, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /run}}
  manifest: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          terminationGracePeriodSeconds: 1
          containers:
          - {name: main, image: $BUSYBOX, volumeMounts: [{name: data, mountPath: /data, readOnly: true}]}
          volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      volumeClaimTemplates:
      - metadata: {name: data}
        spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
