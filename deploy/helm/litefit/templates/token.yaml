{{- if and .Values.token.enabled (not .Values.token.existingSecret) }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace (include "litefit.name" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "litefit.metadata" . | nindent 2 }}
data:
  # An upgrade keeps the token.
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $earlier }}
{{- end }}
