# Waits for a workload, and fails with its root cause. Run it as a service account that has the nbv-diagnose Role.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: nbv-wait
spec:
  params:
    - name: image
      description: The image that you built from deploy/Containerfile
    - name: target
      description: KIND/NAME, such as job/validate
    - name: timeout
      default: 30m
  steps:
    - name: wait
      image: $(params.image)
      command: [nbv]
      args: [diagnose, $(params.target), --wait, --timeout, $(params.timeout)]
---
# Says what would fail if manifests were applied. Run it as the service account that applies them.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: nbv-check
spec:
  params:
    - name: image
      description: The image that you built from deploy/Containerfile
    - name: manifests
      description: A file or a folder in the workspace
  workspaces:
    - name: source
  steps:
    - name: check
      image: $(params.image)
      workingDir: $(workspaces.source.path)
      command: [nbv]
      args: [check, --filename, $(params.manifests)]
