# One object of each kind that makes pods, for `check::tests`. A comment with a cause marks each line that must get a
# finding, and no other line may. The cluster of those tests is empty, and has every image but those tagged `nope`.
apiVersion: v1
kind: Pod
metadata: {generateName: pod-}
spec:
  initContainers:
    - name: init
      image: r.example/a:nope # image.not-found
  containers:
    - name: main
      image: r.example/a:1
      env:
        - name: A
          valueFrom:
            secretKeyRef:
              name: gone # config.missing-secret
              key: a
        - name: B
          valueFrom: {secretKeyRef: {name: spare, key: b, optional: true}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: rc}
spec:
  template:
    spec:
      serviceAccount: gone # config.missing-service-account
      containers: [{name: main, image: r.example/a:1}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: cron}
spec:
  schedule: 0 0 31 2 * # cron.invalid-schedule
  jobTemplate:
    spec:
      template:
        spec:
          priorityClassName: gone # config.invalid
          containers:
            - name: main
              image: r.example/Upper:1 # image.invalid-name
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  volumeClaimTemplates: [{metadata: {name: data}}]
  template:
    spec:
      containers:
        - name: main
          image: r.example/a:1
          volumeMounts: [{name: data, mountPath: /data}, {name: conf, mountPath: /conf}]
      volumes:
        - {name: data, secret: {secretName: replaced-by-the-claim}}
        - name: conf
          projected:
            sources:
              - configMap: {name: kube-root-ca.crt}
              - configMap: {name: gone} # config.missing-configmap
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: volcano}
spec:
  priorityClassName: gone # config.invalid
  tasks:
    - {name: ps, replicas: 1, template: {spec: {containers: [{name: main, image: r.example/a:1}]}}}
    - name: worker
      replicas: 2
      template:
        spec:
          containers:
            - name: main
              image: r.example/a:nope # image.not-found
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: torch}
spec:
  pytorchReplicaSpecs:
    Master: {template: {spec: {containers: [{name: pytorch, image: r.example/a:1}]}}}
    Worker:
      template:
        spec:
          containers:
            - name: pytorch
              image: r.example/a:nope # image.not-found
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: ray}
spec:
  rayClusterSpec:
    headGroupSpec: {template: {spec: {containers: [{name: ray, image: r.example/a:1}]}}}
    workerGroupSpecs:
      - {groupName: idle, replicas: 0, template: {spec: {containers: [{name: ray, image: r.example/b:nope}]}}}
      - groupName: gpu
        replicas: 1
        template:
          spec:
            containers:
              - name: ray
                image: r.example/a:nope # image.not-found
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  template:
    spec:
      replicatedJobs:
        - name: node
          template: {spec: {template: {spec: {containers: [{name: node, image: r.example/runtime:nope}]}}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: own-image}
spec:
  runtimeRef: {name: torch}
  trainer:
    image: r.example/a:1
    env:
      - {name: A, valueFrom: {secretKeyRef: {name: gone, key: a}}} # config.missing-secret
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: runtimes-image}
spec:
  runtimeRef:
    name: torch # image.not-found
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: no-runtime}
spec:
  runtimeRef:
    name: troch # config.invalid
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata: {name: spark}
spec:
  template:
    image: r.example/a:1
    volumes:
      - {name: unused, secret: {secretName: spare}}
      - {name: conf, configMap: {name: gone}} # config.missing-configmap
    driver:
      serviceAccount: gone # config.missing-service-account
      volumeMounts: [{name: conf, mountPath: /conf}]
    executor:
      image: r.example/a:nope # image.not-found
      secrets:
        - {name: gone, path: /keys} # config.missing-secret
---
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata: {name: spark}
spec:
  sparkConf:
    spark.executor.instances: "2"
    spark.kubernetes.container.image: r.example/a:nope # image.not-found
    spark.kubernetes.authenticate.driver.serviceAccountName: gone # config.missing-service-account
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {generateName: steps-}
spec:
  entrypoint: all
  volumes:
    - {name: unused, secret: {secretName: spare}}
    - {name: keys, secret: {secretName: gone}} # config.missing-secret
  templates:
    - {name: all, steps: [[{name: a, template: given}, {name: b, template: train}]]}
    - {name: given, container: {image: "{{inputs.parameters.image}}"}}
    - {name: unused, container: {image: r.example/b:nope}}
    - name: train
      script:
        image: r.example/a:nope # image.not-found
        volumeMounts: [{name: keys, mountPath: /keys}]
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: lint}
spec:
  steps: [{name: lint, image: r.example/lint:nope}]
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run}
spec:
  taskRunTemplate:
    serviceAccountName: gone # config.missing-service-account
  workspaces:
    - name: keys
      secret: {secretName: gone} # config.missing-secret
  pipelineSpec:
    tasks:
      - name: lint
        taskRef: {name: lint} # image.not-found
      - name: absent
        taskRef: {name: lnit} # config.invalid
      - name: remote
        taskRef: {resolver: git}
      - name: build
        workspaces: [{name: keys}]
        taskSpec:
          steps:
            - {name: given, image: $(params.image)}
            - name: push
              image: r.example/a:nope # image.not-found
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run}
spec:
  taskSpec:
    stepTemplate:
      envFrom: [{secretRef: {name: gone}}] # config.missing-secret
    steps: [{image: r.example/a:1}]
---
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata: {name: model}
spec:
  predictor:
    model:
      modelFormat: {name: sklearn}
      env:
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: gone, key: token}}} # config.missing-secret
---
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata: {name: wrapper}
spec:
  components:
    - template: {apiVersion: v1, kind: ConfigMap, metadata: {name: wrapped}}
    - template:
        apiVersion: batch/v1
        kind: Job
        metadata: {name: inner}
        spec:
          template:
            spec:
              containers:
                - name: main
                  envFrom: [{configMapRef: {name: wrapped}}]
                  image: r.example/a:nope # image.not-found
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata: {name: triggered}
spec:
  triggers: [{type: ImageChange, imageChangeParams: {containerNames: [main]}}]
  template:
    spec:
      containers:
        - {name: main, image: " "}
        - {name: proxy, image: r.example/a:nope} # image.not-found
---
apiVersion: build.openshift.io/v1
kind: BuildConfig
metadata: {name: build}
spec:
  source:
    sourceSecret: {name: gone} # config.missing-secret
---
apiVersion: mlops.mlops.dev/v1alpha1
kind: NotebookValidationJob
metadata: {name: notebook}
spec:
  notebook:
    git:
      credentialsSecret: gone # config.missing-secret
  podConfig:
    containerImage: r.example/a:nope # image.not-found
---
# What these make counts as there.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: web}
spec: {secretName: issued}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: synced}
spec: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {LOG_LEVEL: info}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  template:
    spec:
      containers:
        - name: main
          image: r.example/a:1
          envFrom: [{secretRef: {name: issued}}, {secretRef: {name: synced}}]
          env:
            - name: LEVEL
              valueFrom:
                configMapKeyRef:
                  name: settings
                  key: log_level # config.missing-key
