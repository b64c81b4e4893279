{{- define "digvideo.labels" -}}
app.kubernetes.io/name: digvideo
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- /* Of the pods that serve the HTTP API: its own, or else the server's. */}}
{{- define "digvideo.webLabels" -}}
app.kubernetes.io/name: digvideo{{ if .Values.web.image }}-web{{ end }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "digvideo.listening" -}}
- --host=0.0.0.0
- --drain-s={{ .Values.drainSeconds }}
{{- if .Values.tls.secret }}
- --tls-cert=/tls/tls.crt
- --tls-key=/tls/tls.key
{{- end }}
{{- if .Values.tls.mutual }}
- --tls-client-ca=/tls/ca.crt
{{- end }}
{{- end }}

{{- define "digvideo.webArgs" -}}
- --web-port=8080
{{- range .Values.web.fetchFrom }}
- {{ printf "--fetch-from=%s" . | quote }}
{{- end }}
{{- end }}

{{- define "digvideo.pod" -}}
terminationGracePeriodSeconds: {{ add .Values.drainSeconds 40 }}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch }
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
{{- end }}

{{- /* Probes are on the metrics port, because it has no TLS. */}}
{{- define "digvideo.container" -}}
envFrom:
  - secretRef: { name: {{ required "set secret to a Secret that holds DIGVIDEO_API_KEY" .Values.secret | quote }} }
securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
readinessProbe: { httpGet: { port: metrics, path: /v2/health/ready }, periodSeconds: 5, timeoutSeconds: 5 }
livenessProbe: { httpGet: { port: metrics, path: /v2/health/live }, periodSeconds: 20, timeoutSeconds: 10 }
lifecycle:
  preStop:
    exec: { command: [sleep, "10"] } # until the Service has stopped sending new clients
{{- end }}

{{- /* Each GPU has a vLLM engine: three busy processes, for which vLLM asks two hyperthreads each. */}}
{{- define "digvideo.resources" -}}
{{- $others := max (sub .Values.gpus 1) 0 }}
{{- $given := .Values.resources | default dict }}
{{- $requests := dict "cpu" (add 8 (mul 6 $others)) "memory" (printf "%dGi" (add 48 (mul 24 $others))) }}
{{- range $name, $_ := $given.limits }}
{{- $requests = omit $requests $name }}{{/* it is then the request too, which may not exceed it */}}
{{- end }}
{{- toJson (merge (dict "limits" (dict .Values.gpuResource .Values.gpus)) $given (dict "requests" $requests)) }}
{{- end }}

{{- define "digvideo.sharedMounts" -}}
- { name: store, mountPath: /store }
- { name: models, mountPath: /weights, subPath: weights }
- { name: models, mountPath: /engines, subPath: engines }
{{- end }}
