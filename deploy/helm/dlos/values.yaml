image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # By default, the chart's appVersion. A digest (sha256:…) wins over it.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a PostgreSQL with pgvector. Here and below, an existing Secret is better than a value,
# which Helm keeps in the release's history.
database:
  # Its key `url` holds postgresql://USER:PASSWORD@HOST/NAME.
  existingSecret: ""
  key: url
  url: ""
  # A Secret whose `ca.crt` signed the database's certificate. With it, the connection is verified.
  caSecret: ""

# TLS on the gRPC and HTTP ports, once either a Secret or a certificate is given.
tls:
  # With `tls.crt` and `tls.key`.
  existingSecret: ""
  cert: ""
  key: ""
  # Mutual TLS: who signs the clients' certificates.
  clientCa:
    # With `ca.crt`.
    existingSecret: ""
    cert: ""

# Keys for an LLM, an upstream or an outside source. Each becomes a variable, for `api_key_env` in `config` to name.
llm:
  existingSecret: ""
  keys: {}

access:
  # "off" is for a mesh or gateway that lets only known callers through.
  keys: required

# The configuration file, in TOML. A change restarts the pods one by one. The image and the chart set the addresses,
# data, database, rules, offline, drain_seconds, access.keys, models.cache and [tls], and win over it.
config: ""

# Rule sets by name, in TOML. A change takes effect with no restart.
ruleSets:
  default: |
    extends = "default"
    languages = ["en"]
# A ConfigMap of your own with NAME.toml keys, instead.
existingRuleSets: ""

# Without autoscaling.
replicas: 2

# DLOS counts its cores by the CPU limit.
resources:
  requests: { cpu: "2", memory: 3Gi }
  limits: { cpu: "2", memory: 4Gi }
# For each of /tmp and the data folder.
scratchSize: 4Gi

service:
  type: ClusterIP
  grpcPort: 50051
  httpPort: 8080
  annotations: {}

shutdown:
  # A pod goes on serving for this long, while the cluster takes it out of the Service.
  pauseSeconds: 10
  drainSeconds: 25

autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 8
  cpuPercent: 70
  # The 95th percentile of Validate. It needs files/recording.yaml in Prometheus and files/adapter-values.yaml in
  # prometheus-adapter. Without them turn it off, or the autoscaler never scales down.
  latency:
    enabled: true
    milliseconds: 1000

disruptionBudget:
  enabled: true
  maxUnavailable: 1

evolve:
  enabled: true
  schedule: "0 */6 * * *"
  # With false, proposals wait for a person.
  apply: true
  deadlineSeconds: 18000
  resources:
    requests: { cpu: "1", memory: 3Gi }
    limits: { cpu: "2", memory: 4Gi }

# Denies all but what is listed. Peers are written as in a NetworkPolicy's `from` or `to`. An empty list lets nobody in.
networkPolicy:
  enabled: true
  clients:
    - podSelector:
        matchLabels: { dlos-client: "true" }
  # Who may read the monitor port, which asks for no key.
  monitoring: []
  database:
    # Required, such as [{ipBlock: {cidr: 10.0.4.0/24}}].
    peers: []
    port: 5432
  dns:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: kube-system }
  # Whole egress rules, for an LLM, an upstream, a remote plugin or a collector of traces.
  extraEgress: []

# Both need the Prometheus Operator. `labels` are those by which it selects them.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
