# The workloads that call nothing. They start first. $IMAGE is what push-image prints.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    serviceName: db
    volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: $NS-disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
    selector: {matchLabels: {app: db}}
    template:
      metadata: {labels: {app: db}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
        - name: db
          image: $IMAGE
          command: [redis-server, --dir, /data, --save, "", --hz, "1", --requirepass, $(DB_PASSWORD)]
          env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db-credentials, key: password}}}]
          ports: [{name: redis, containerPort: 6379}]
          volumeMounts: [{name: data, mountPath: /data}]
          readinessProbe: {tcpSocket: {port: redis}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 2}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: cache}
  spec:
    strategy: {type: Recreate}
    selector: {matchLabels: {app: cache}}
    template:
      metadata: {labels: {app: cache}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
        - name: cache
          image: $IMAGE
          command: [redis-server, --save, "", --hz, "1", --protected-mode, "no"]
          ports: [{name: redis, containerPort: 6379}]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 2}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: payments}
  spec:
    selector: {matchLabels: {app: payments}}
    template:
      metadata: {labels: {app: payments}}
      spec:
        terminationGracePeriodSeconds: 0
        serviceAccountName: payments
        containers:
        - name: payments
          image: $IMAGE
          command: [/app/serve, --port=9000]
          env: [{name: GATEWAY_API_KEY, valueFrom: {secretKeyRef: {name: payment-gateway, key: api-key}}}]
          ports: [{name: http, containerPort: 9000}]
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 2}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, initialDelaySeconds: 10}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: search}
  spec:
    strategy: {type: Recreate}
    selector: {matchLabels: {app: search}}
    template:
      metadata: {labels: {app: search}}
      spec:
        terminationGracePeriodSeconds: 0
        volumes: [{name: index, persistentVolumeClaim: {claimName: search-index}}]
        containers:
        - name: search
          image: $IMAGE
          command: [/app/serve, --port=9200]
          ports: [{name: http, containerPort: 9200}]
          volumeMounts: [{name: index, mountPath: /index}]
          readinessProbe: {httpGet: {path: /healthz, port: 9200}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 2}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: shipping}
  spec:
    selector: {matchLabels: {app: shipping}}
    template:
      metadata: {labels: {app: shipping}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
        - name: shipping
          image: $IMAGE
          command: [/app/serve, --port=8080]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 2}
