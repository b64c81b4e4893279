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
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 40 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch }
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: digvideo
          image: {{ required "set image to where you pushed docker/Dockerfile" .Values.image | quote }}
          args:
            - digvideo
            - serve
            - --profile=a100
            - --settings=/settings/settings.toml
            - --host=0.0.0.0
            - --drain-s={{ .Values.drainSeconds }}
            {{- if .Values.tls.secret }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- end }}
            {{- if .Values.tls.mutual }}
            - --tls-client-ca=/tls/ca.crt
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          envFrom:
            - secretRef: { name: {{ required "set secret to a Secret that holds DIGVIDEO_API_KEY" .Values.secret | quote }} }
          ports:
            - { name: grpc, containerPort: 8001 }
            - { name: metrics, containerPort: 8002 }
          resources: {{ toJson (merge (dict "limits" (dict "nvidia.com/gpu" .Values.gpus)) .Values.resources) }}
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          {{- /* On the metrics port, because a gRPC probe cannot speak TLS. It opens when the models are warm. */}}
          startupProbe:
            { httpGet: { port: metrics, path: /v2/health/ready }, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: {{ mul .Values.startupMinutes 6 }} }
          readinessProbe: { httpGet: { port: metrics, path: /v2/health/ready }, periodSeconds: 5, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { port: metrics, path: /v2/health/live }, periodSeconds: 20, timeoutSeconds: 10 }
          lifecycle:
            preStop:
              exec: { command: [sleep, "10"] } # until the Service has stopped sending new clients
          volumeMounts:
            - { name: settings, mountPath: /settings, readOnly: true }
            - { name: store, mountPath: /store }
            - { name: models, mountPath: /weights, subPath: weights }
            - { name: models, mountPath: /engines, subPath: engines }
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
