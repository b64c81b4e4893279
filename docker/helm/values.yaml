image: "" # required: docker/Dockerfile, built and pushed to your registry
imagePullSecrets: []

# Required: a Secret with DIGVIDEO_API_KEY and, for gated models, HF_TOKEN. It may hold the DIGVIDEO_LMM_ variables too.
secret: ""

# Optional: a kubernetes.io/tls Secret for gRPC and the HTTP API. With `mutual`, clients must be signed by its ca.crt.
tls: { secret: "", mutual: false }

# The settings file, as in: --set-file settings=docker/settings/eight-a100.toml --set gpus=8
settings: ""
gpus: 1
gpuResource: nvidia.com/gpu # or one MIG slice, such as nvidia.com/mig-3g.40gb, with gpus: 1

replicas: 1 # pods, when autoscaling is off
# A pod requests 8 CPUs and 48Gi for its first GPU, and 6 and 24Gi for each other, unless these say otherwise.
resources: {}
sharedMemory: 16Gi
nodeSelector: {}
tolerations:
  - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }

startupMinutes: 60 # the first start downloads weights and builds the engine
drainSeconds: 600
extraArgs: [] # for `digvideo serve`, such as --quota-gb=400 or --max-requests=512

# The HTTP API, at RELEASE-web:8080. The server's pods serve it, unless it has an image of its own.
web:
  fetchFrom: [] # private places where its callers may name videos, such as 10.0.0.0/8 or s3://bucket/prefix
  image: "" # docker/web.Dockerfile. With TLS, the Secret needs a ca.crt, and a certificate that names RELEASE too
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 512Mi }

# All pods share both volumes, so their class must offer ReadWriteMany and file locks.
# `helm uninstall` keeps them.
volumes:
  store: { size: 500Gi, storageClass: "", existingClaim: "" }
  models: { size: 300Gi, storageClass: "", existingClaim: "" }
# By default Kubernetes applies fsGroup to no ReadWriteMany volume, so a container that runs first, as root,
# lets the server's group write to their top folders. Turn it off where root is barred.
openVolumes: true

# Needs an adapter that serves the pods' Prometheus metrics to Kubernetes' custom metrics API.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 4
  metric: nv_gpu_utilization
  target: 700m
