# For `nbv check`. The Secret's name is mistyped: it should be s3-keys.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [echo, trained]
          envFrom:
            - secretRef:
                name: s3-kyes
