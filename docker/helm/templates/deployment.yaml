apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "digvideo.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  progressDeadlineSeconds: {{ add (mul .Values.startupMinutes 60) .Values.drainSeconds }}
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } # a surge would wait for spare GPUs
  selector:
    matchLabels: {{- include "digvideo.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "digvideo.labels" . | nindent 8 }}
      annotations:
        checksum/settings: {{ .Values.settings | sha256sum | quote }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "8002"
    spec:
      {{- include "digvideo.pod" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- if .Values.openVolumes }}
      initContainers:
        - name: open-volumes
          image: {{ quote .Values.image }}
          {{- /* A share that refuses root may be writable all the same, so the server still gets its try. */}}
          command:
            - sh
            - -c
            - for folder; do chgrp 10001 "$folder" && chmod g+rwx "$folder" || echo "$folder stays as it is"; done
            - open-volumes
            - /store
            - /weights
            - /engines
          securityContext:
            runAsUser: 0
            runAsNonRoot: false
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL], add: [CHOWN, FOWNER] }
          resources: { requests: { cpu: 100m, memory: 64Mi }, limits: { cpu: 100m, memory: 64Mi } }
          volumeMounts: {{- include "digvideo.sharedMounts" . | nindent 12 }}
      {{- end }}
      containers:
        - name: digvideo
          image: {{ required "set image to where you pushed docker/Dockerfile" .Values.image | quote }}
          args:
            - digvideo
            - serve
            - --profile=a100
            - --settings=/settings/settings.toml
            {{- include "digvideo.listening" . | nindent 12 }}
            {{- ternary (include "digvideo.webArgs" .) "- --no-web" (empty .Values.web.image) | nindent 12 }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - { name: grpc, containerPort: 8001 }
            - { name: metrics, containerPort: 8002 }
            {{- if not .Values.web.image }}
            - { name: web, containerPort: 8080 }
            {{- end }}
          resources: {{ include "digvideo.resources" . }}
          {{- include "digvideo.container" . | nindent 10 }}
          {{- /* The port opens when the models are warm. */}}
          startupProbe:
            { httpGet: { port: metrics, path: /v2/health/ready }, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: {{ mul .Values.startupMinutes 6 }} }
          volumeMounts:
            - { name: settings, mountPath: /settings, readOnly: true }
            {{- include "digvideo.sharedMounts" . | nindent 12 }}
            - { name: shared-memory, mountPath: /dev/shm }
            {{- if .Values.tls.secret }}
            - { name: tls, mountPath: /tls, readOnly: true }
            {{- end }}
      volumes:
        {{- with .Values.tls.secret }}
        - name: tls
          secret: { secretName: {{ quote . }} }
        {{- end }}
        - name: settings
          configMap: { name: {{ .Release.Name }} }
        - name: shared-memory
          emptyDir: { medium: Memory, sizeLimit: {{ .Values.sharedMemory }} }
        {{- range $name, $volume := .Values.volumes }}
        - name: {{ $name }}
          persistentVolumeClaim: { claimName: {{ $volume.existingClaim | default (printf "%s-%s" $.Release.Name $name) }} }
        {{- end }}
