{{- define "digvideo.labels" -}}
app.kubernetes.io/name: digvideo
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
