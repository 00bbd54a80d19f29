{{- define "litefit.name" -}}
{{- ternary .Release.Name (printf "%s-litefit" .Release.Name) (contains "litefit" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "litefit.selector" -}}
app.kubernetes.io/name: litefit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "litefit.metadata" -}}
name: {{ include "litefit.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "litefit.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "litefit.tokenSecret" -}}
{{- .Values.token.existingSecret | default (include "litefit.name" .) -}}
{{- end }}
