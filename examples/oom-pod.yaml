# For `nbv diagnose` and `--fix`. dd fills a buffer of 80 MiB, so it is killed at 64Mi and succeeds at 128Mi.
apiVersion: v1
kind: Pod
metadata:
  name: load-data
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: busybox:1.36
      command: [sh, -c, "sleep 2; exec dd if=/dev/zero of=/dev/null bs=80M count=1"]
      resources:
        limits: {memory: 64Mi}
