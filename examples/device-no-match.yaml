# Written, not recorded: a pending pod whose claim asks for an H100, in a cluster whose GPUs are A100s.
apiVersion: v1
kind: Pod
metadata: {name: train, namespace: ml}
spec:
  containers:
    - name: main
      image: registry.example.com/train:1
      resources: {claims: [{name: gpu}]}
  resourceClaims: [{name: gpu, resourceClaimName: train-gpu}]
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: "False"
      reason: Unschedulable
      message: "0/1 nodes are available: 1 cannot allocate all claims."
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: train-gpu, namespace: ml}
spec:
  devices:
    requests:
      - name: gpu
        exactly:
          deviceClassName: gpu
          selectors:
            - cel: {expression: 'device.attributes["gpu.example.com"].model == "H100"'}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec:
  selectors:
    - cel: {expression: 'device.driver == "gpu.example.com"'}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node1-gpus}
spec:
  driver: gpu.example.com
  nodeName: node1
  pool: {name: node1, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, attributes: {model: {string: A100}}}
    - {name: gpu-1, attributes: {model: {string: A100}}}
