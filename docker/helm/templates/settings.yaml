apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "digvideo.labels" . | nindent 4 }}
data:
  settings.toml: {{ .Values.settings | quote }}
