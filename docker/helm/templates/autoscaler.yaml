{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "digvideo.labels" . | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }} }
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Pods
      pods:
        metric: { name: {{ .Values.autoscaling.metric | quote }} }
        target: { type: AverageValue, averageValue: {{ .Values.autoscaling.target | quote }} }
  behavior:
    scaleDown: { stabilizationWindowSeconds: 900 } # a pod takes minutes to start, and its caches go with it
{{- end }}
