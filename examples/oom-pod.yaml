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
      # It pauses, because a busy containerd misses the OOM kill of a container that ends at once.
      command: [sh, -c, "sleep 3; dd if=/dev/zero of=/dev/null bs=80M count=1 || { sleep 3; exit 137; }"]
      resources:
        limits: {memory: 64Mi}
