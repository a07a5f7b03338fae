# Everything of the shop but its workloads. $NS is its namespace.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: shop}
  spec: {hard: {pods: 20, limits.memory: 2Gi, persistentvolumeclaims: 5, requests.storage: 50Gi}}
- apiVersion: v1
  kind: LimitRange
  metadata: {name: defaults}
  spec: {limits: [{type: Container, default: {memory: 64Mi}, defaultRequest: {cpu: 1m, memory: 16Mi}}]}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: payments}}
- {apiVersion: v1, kind: Secret, metadata: {name: db-credentials}, stringData: {password: made-up-for-tests}}
- {apiVersion: v1, kind: Secret, metadata: {name: payment-gateway}, stringData: {api-key: made-up-for-tests}}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: shop-config}
  data: {PAYMENTS_URL: "http://payments:9000/", CURRENCY: EUR}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: web-nginx}
  data:
    nginx.conf: |
      user root;
      daemon off;
      pid /tmp/nginx.pid;
      error_log stderr;
      events {}
      http {
        access_log /dev/stdout;
        client_body_temp_path /tmp; proxy_temp_path /tmp;
        fastcgi_temp_path /tmp; uwsgi_temp_path /tmp; scgi_temp_path /tmp;
        proxy_connect_timeout 3s;
        server {
          listen 8080;
          location /healthz { access_log off; return 200; }
          location /products { proxy_pass http://catalog/; }
          location /cart { proxy_pass http://cart:8080/; }
          location /checkout { proxy_pass http://checkout/; }
        }
      }

- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: $NS-disk, labels: {shop: $NS}}
  provisioner: kubernetes.io/no-provisioner
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: $NS-disk-1, labels: {shop: $NS}}
  spec: &volume
    storageClassName: $NS-disk
    capacity: {storage: 5Gi}
    accessModes: [ReadWriteOnce]
    # The lab has a /run of its own, which goes when it stops.
    hostPath: {path: /run/shop, type: DirectoryOrCreate}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-disk-2, labels: {shop: $NS}}, spec: *volume}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-disk-3, labels: {shop: $NS}}, spec: *volume}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: search-index}
  spec: {storageClassName: $NS-disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}

- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: db-clients}
  spec:
    podSelector: {matchLabels: {app: db}}
    ingress: [{from: [{podSelector: {matchLabels: {db-client: "true"}}}], ports: [{port: 6379}]}]

- apiVersion: v1
  kind: Service
  metadata: {name: db}
  spec: {clusterIP: None, selector: {app: db}, ports: [{name: redis, port: 6379}]}
- apiVersion: v1
  kind: Service
  metadata: {name: cache}
  spec: {selector: {app: cache}, ports: [{name: redis, port: 6379}]}
- apiVersion: v1
  kind: Service
  metadata: {name: payments}
  spec: {selector: {app: payments}, ports: [{name: http, port: 9000}]}
- apiVersion: v1
  kind: Service
  metadata: {name: search}
  spec: {selector: {app: search}, ports: [{name: http, port: 9200}]}
- apiVersion: v1
  kind: Service
  metadata: {name: shipping}
  spec: {selector: {app: shipping}, ports: [{name: http, port: 80, targetPort: 8080}]}
- apiVersion: v1
  kind: Service
  metadata: {name: inventory}
  spec: {selector: {app: inventory}, ports: [{name: http, port: 8080, targetPort: 8081}]}
- apiVersion: v1
  kind: Service
  metadata: {name: catalog}
  spec: {selector: {app: catalog}, ports: [{name: http, port: 80, targetPort: http}]}
- apiVersion: v1
  kind: Service
  metadata: {name: cart}
  spec: {selector: {app: cart}, ports: [{name: http, port: 8080}]}
- apiVersion: v1
  kind: Service
  metadata: {name: checkout}
  spec: {selector: {app: checkout}, ports: [{name: http, port: 80, targetPort: 8080}]}
- apiVersion: v1
  kind: Service
  metadata: {name: web}
  spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}
