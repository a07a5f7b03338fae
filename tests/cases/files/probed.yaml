apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T11:57:10Z"
    generation: 1
    name: probed
    namespace: shop
    resourceVersion: "2156"
    uid: 534ce115-0b1b-4405-99af-ec1390b85eeb
  spec:
    containers:
    - command:
      - sh
      - -c
      - sleep 9999
      image: 10.77.0.2:5000/busybox
      imagePullPolicy: Always
      livenessProbe:
        exec:
          command:
          - "false"
        failureThreshold: 2
        periodSeconds: 2
        successThreshold: 1
        timeoutSeconds: 1
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-ldkhz
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: lab
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 1
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-ldkhz
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:13Z"
      observedGeneration: 1
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:10Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:57Z"
      message: 'containers with unready status: [main]'
      observedGeneration: 1
      reason: ContainersNotReady
      status: "False"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:57Z"
      message: 'containers with unready status: [main]'
      observedGeneration: 1
      reason: ContainersNotReady
      status: "False"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:10Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://928ed48db9986d1642a0aca229f91b190a783921b8ee1e4264ca077fc9e607d2
      image: 10.77.0.2:5000/busybox:latest
      imageID: 10.77.0.2:5000/busybox@sha256:b2b0c206608d9542a26fcf2ebabcd8a7b6f51ac3131568572bc27d0b97f48923
      lastState:
        terminated:
          containerID: containerd://928ed48db9986d1642a0aca229f91b190a783921b8ee1e4264ca077fc9e607d2
          exitCode: 137
          finishedAt: "2026-12-25T11:57:57Z"
          reason: Error
          startedAt: "2026-12-25T11:57:51Z"
      name: main
      ready: false
      resources: {}
      restartCount: 4
      started: false
      state:
        waiting:
          message: back-off 40s restarting failed container=main pod=probed_shop(534ce115-0b1b-4405-99af-ec1390b85eeb)
          reason: CrashLoopBackOff
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-ldkhz
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.77.0.2
    hostIPs:
    - ip: 10.77.0.2
    observedGeneration: 1
    phase: Running
    podIP: 10.78.0.7
    podIPs:
    - ip: 10.78.0.7
    qosClass: BestEffort
    startTime: "2026-12-25T11:57:10Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T11:57:10Z"
    generation: 1
    name: fine
    namespace: shop
    resourceVersion: "1938"
    uid: 11972eb5-746a-476d-a371-8db44b56f21e
  spec:
    containers:
    - command:
      - sh
      - -c
      - sleep 9999
      image: 10.77.0.2:5000/busybox
      imagePullPolicy: Always
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-xz6sn
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: lab
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 1
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-xz6sn
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:14Z"
      observedGeneration: 1
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:10Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:14Z"
      observedGeneration: 1
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:14Z"
      observedGeneration: 1
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T11:57:10Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://597392e0afcbacdfd471d28076fed6b422bc55fa5abbb16985fd061623bdc3b6
      image: 10.77.0.2:5000/busybox:latest
      imageID: 10.77.0.2:5000/busybox@sha256:b2b0c206608d9542a26fcf2ebabcd8a7b6f51ac3131568572bc27d0b97f48923
      lastState: {}
      name: main
      ready: true
      resources: {}
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-25T11:57:13Z"
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-xz6sn
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.77.0.2
    hostIPs:
    - ip: 10.77.0.2
    observedGeneration: 1
    phase: Running
    podIP: 10.78.0.8
    podIPs:
    - ip: 10.78.0.8
    qosClass: BestEffort
    startTime: "2026-12-25T11:57:10Z"
kind: List
metadata:
  resourceVersion: ""
