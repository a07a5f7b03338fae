# The workloads that call others. They start once the backends are Ready.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: catalog}
  spec:
    selector: {matchLabels: {app: catalog}}
    template:
      metadata: {labels: {app: catalog, db-client: "true"}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
        - name: catalog
          image: $IMAGE
          command: [python3, /app/catalog.py]
          env:
          - {name: DB_HOST, value: db}
          - {name: DB_PORT, value: "6379"}
          - {name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db-credentials, key: password}}}
          ports: [{name: http, containerPort: 8080}]
          resources: {requests: {memory: 32Mi}, limits: {memory: 96Mi}}
          readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 2}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, initialDelaySeconds: 10}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: inventory}
  spec:
    selector: {matchLabels: {app: inventory}}
    template:
      metadata: {labels: {app: inventory, db-client: "true"}}
      spec:
        terminationGracePeriodSeconds: 0
        initContainers:
        - name: wait-for-db
          image: $IMAGE
          command: [sh, -c, "until nc -w 2 db 6379 -e true; do echo waiting for the database; sleep 2; done"]
        containers:
        - name: inventory
          image: $IMAGE
          command: [/app/serve, --port=8081]
          ports: [{name: http, containerPort: 8081}]
          startupProbe: {httpGet: {path: /healthz, port: 8081}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {tcpSocket: {port: 8081}, periodSeconds: 10, timeoutSeconds: 5, initialDelaySeconds: 10}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: cart}
  spec:
    selector: {matchLabels: {app: cart}}
    template:
      metadata: {labels: {app: cart}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
        - name: cart
          image: $IMAGE
          command: [/app/cart]
          args: ["--redis=cache:6379"]
          ports: [{name: http, containerPort: 8080}]

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: checkout}
  spec:
    selector: {matchLabels: {app: checkout}}
    template:
      metadata: {labels: {app: checkout}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
        - name: checkout
          image: $IMAGE
          command: [python3, /app/checkout.py]
          envFrom: [{configMapRef: {name: shop-config}}]
          env: [{name: INVENTORY_URL, value: "http://inventory:8080/"}]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 2}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: orders}
  spec:
    selector: {matchLabels: {app: orders}}
    template:
      metadata: {labels: {app: orders}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
        - name: orders
          image: $IMAGE
          command: [python3, /app/orders.py]
          env: [{name: SHIPPING_URL, value: "http://shipping.$NS.svc.cluster.local/"}]

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: recommender}
  spec:
    selector: {matchLabels: {app: recommender}}
    template:
      metadata: {labels: {app: recommender}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
        - name: recommender
          image: $IMAGE
          command: [/app/recommender]
          args: [--search-url, "http://search:9200/"]
          readinessProbe: {exec: {command: [cat, /tmp/ready]}, periodSeconds: 5, timeoutSeconds: 10, failureThreshold: 1}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        terminationGracePeriodSeconds: 0
        volumes: [{name: config, configMap: {name: web-nginx}}]
        containers:
        - name: web
          image: $IMAGE
          command: [nginx, -e, stderr, -c, /etc/nginx/nginx.conf]
          ports: [{name: http, containerPort: 8080}]
          volumeMounts: [{name: config, mountPath: /etc/nginx}]
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 2}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: shopper}
  spec:
    selector: {matchLabels: {app: shopper}}
    template:
      metadata: {labels: {app: shopper}}
      spec:
        terminationGracePeriodSeconds: 0
        containers:
        - name: shopper
          image: $IMAGE
          command: [/app/shopper]
          env: [{name: SHOP_URL, value: "http://web"}]

- apiVersion: batch/v1
  kind: Job
  metadata: {name: migrate}
  spec:
    template:
      metadata: {labels: {app: migrate, db-client: "true"}}
      spec:
        restartPolicy: OnFailure
        terminationGracePeriodSeconds: 0
        containers:
        - name: migrate
          image: $IMAGE
          command: [/app/migrate]
          env:
          - {name: DB_HOST, value: db-0.db}
          - {name: REDISCLI_AUTH, valueFrom: {secretKeyRef: {name: db-credentials, key: password}}}

- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: report}
  spec:
    schedule: 0 3 1 1 *
    jobTemplate:
      spec:
        backoffLimit: 0
        template:
          metadata: {labels: {app: report}}
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 0
            containers:
            - {name: report, image: $IMAGE, command: [curl, -fsS, --max-time, "5", "http://catalog/"]}
