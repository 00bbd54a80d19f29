image:
  # Build it from the Dockerfile, and push it where the cluster can pull it.
  repository: litefit
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Keep resources.limits.memory 1 GiB above it.
memoryBudget: 4GiB
resources:
  requests: {cpu: "1", memory: 5Gi}
  limits: {memory: 5Gi}

# More flags for litefit-server, such as --max-queue=512.
extraArgs: []

token:
  enabled: true
  # A Secret whose key "token" holds one token a line. If empty, the chart makes a random one.
  existingSecret: ""

tls:
  # A Secret of type kubernetes.io/tls. Empty serves without TLS.
  existingSecret: ""
  # Demands client certificates that the Secret's ca.crt vouches for.
  mutual: false

# Must be true to serve with neither a token nor TLS.
insecure: false

# Used when autoscaling is off.
replicas: 2
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  cpuPercent: 70

disruptionBudget:
  enabled: true
  maxUnavailable: 1

drain:
  # How long a stopping pod still takes calls, while its address leaves the Service.
  delaySeconds: 5
  # How long running calls may take after that.
  timeoutSeconds: 60

podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "9464"
nodeSelector: {}
tolerations: []
