{{- if not (or .Values.token.enabled .Values.tls.existingSecret .Values.insecure) }}
{{- fail "set token.enabled, tls.existingSecret or insecure" }}
{{- end }}
{{- if and .Values.tls.mutual (not .Values.tls.existingSecret) }}
{{- fail "tls.mutual needs tls.existingSecret" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "litefit.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "litefit.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "litefit.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      terminationGracePeriodSeconds: {{ add .Values.drain.delaySeconds .Values.drain.timeoutSeconds 10 }}
      automountServiceAccountToken: false
      # A Service's variables could pass for the server's own.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "litefit.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: litefit
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --listen=0.0.0.0:50051
            - --metrics-listen=0.0.0.0:9464
            # The kubelet's gRPC probes speak no TLS.
            - --health-listen=0.0.0.0:50052
            - --memory-budget={{ .Values.memoryBudget }}
            - --drain-delay={{ .Values.drain.delaySeconds }}s
            - --drain-timeout={{ .Values.drain.timeoutSeconds }}s
            {{- if .Values.token.enabled }}
            - --token-file=/etc/litefit/token/token
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - --tls-cert=/etc/litefit/tls/tls.crt
            - --tls-key=/etc/litefit/tls/tls.key
            {{- end }}
            {{- if .Values.tls.mutual }}
            - --tls-client-ca=/etc/litefit/tls/ca.crt
            {{- end }}
            {{- if .Values.insecure }}
            - --insecure
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            grpc: {port: 50052}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 9
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            {{- if .Values.token.enabled }}
            - {name: token, mountPath: /etc/litefit/token, readOnly: true}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/litefit/tls, readOnly: true}
            {{- end }}
      volumes:
        {{- if .Values.token.enabled }}
        - name: token
          secret: {secretName: {{ include "litefit.tokenSecret" . | quote }}, defaultMode: 0440}
        {{- end }}
        {{- if .Values.tls.existingSecret }}
        - name: tls
          secret: {secretName: {{ quote .Values.tls.existingSecret }}, defaultMode: 0440}
        {{- end }}
