- name: no-such-tag
  fails: [image.not-found]
  manifest: |
    $Deployment web
    containers:
    - name: main
      image: $REGISTRY/check-numeric:2 # fault
- name: no-such-repository
  fails: [image.not-found]
  manifest: |
    $CronJob nightly
    initContainers:
    - name: fetch
      image: $REGISTRY/check-absent # fault
    $MAIN
- name: no-such-digest
  fails: [image.not-found]
  manifest: |
    $Pod app
    containers:
    - name: main
      image: $BUSYBOX:latest@sha256:1111111111111111111111111111111111111111111111111111111111111111 # fault
- name: capitals-in-the-name
  fails: [image.invalid-name]
  manifest: |
    $Job train
    containers:
    - name: main
      image: $REGISTRY/BusyBox # fault
- name: empty-tag
  fails: [image.invalid-name]
  manifest: |
    $StatefulSet db
    containers:
    - name: main
      image: "$BUSYBOX:" # fault
- name: other-platform
  fails: [image.wrong-platform]
  manifest: |
    $Job train
    containers:
    - name: main
      image: $REGISTRY/check-arm:2 # fault
- name: root-image
  fails: [security.run-as-non-root]
  manifest: |
    $DaemonSet agent
    securityContext: {runAsNonRoot: true} # fault
    containers:
    - {name: main, image: $BUSYBOX} # or here
- name: named-user
  fails: [security.run-as-non-root]
  manifest: |
    $Deployment web
    containers:
    - name: main
      image: $REGISTRY/check-named:1 # fault
      securityContext: {runAsNonRoot: true} # or here
- name: user-zero
  fails: [security.run-as-non-root]
  manifest: |
    $Pod app
    securityContext: {runAsNonRoot: true, runAsUser: 1001} # fault
    $MAIN
      securityContext: {runAsUser: 0} # or here
# A node lists only its 50 largest images, so its lack of one is not always certain.
- name: never-pulled
  either: [image.never-pull]
  manifest: |
    $Job train
    containers:
    - name: main
      image: $REGISTRY/check-local:1 # fault
      imagePullPolicy: Never # or here

- name: numeric-user
  manifest: |
    $Deployment web
    securityContext: {runAsNonRoot: true}
    containers: [{name: main, image: $REGISTRY/check-numeric:1}]
- name: user-of-the-pod
  manifest: |
    $Job train
    securityContext: {runAsUser: 1001}
    containers: [{name: main, image: $REGISTRY/check-named:1, securityContext: {runAsNonRoot: true}}]
- name: container-may-be-root
  manifest: |
    $DaemonSet agent
    securityContext: {runAsNonRoot: true}
    $MAIN
      securityContext: {runAsNonRoot: false}
- name: never-pulled-but-present
  may_warn: [image.never-pull]
  before: |
    $Pod first
    $MAIN
  manifest: |
    $Pod app
    $MAIN
      imagePullPolicy: Never

# The nodes may have a login that nbv lacks.
- name: registry-wants-a-login
  unknowable: [image.auth]
  manifest: |
    $Pod app
    containers: [{name: main, image: $HOST:5001/denied/busybox}]
- name: registry-throttles
  unknowable: [image.rate-limited]
  manifest: |
    $Pod app
    containers: [{name: main, image: $HOST:5001/limited/busybox}]
- name: program-exits-1
  unknowable: [runtime.app-error]
  manifest: |
    $Job train
    $MAIN
      command: [sh, -c, exit 1]
- name: command-not-in-the-image
  unknowable: [start.command-not-found]
  manifest: |
    $Pod app
    $MAIN
      command: [python3, train.py]
