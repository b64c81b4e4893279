apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-web
  labels: {{- include "digvideo.webLabels" . | nindent 4 }}
spec:
  selector: {{- include "digvideo.webLabels" . | nindent 4 }}
  ports:
    - { name: web, port: 8080, appProtocol: {{ ternary "http" "https" (empty .Values.tls.secret) }} }
{{- if .Values.web.image }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-web
  labels: {{- include "digvideo.webLabels" . | nindent 4 }}
spec:
  replicas: {{ .Values.web.replicas }}
  progressDeadlineSeconds: {{ add (mul .Values.startupMinutes 60) .Values.drainSeconds }} # it is ready when the server is
  selector:
    matchLabels: {{- include "digvideo.webLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "digvideo.webLabels" . | nindent 8 }}
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8002" }
    spec:
      {{- include "digvideo.pod" . | nindent 6 }}
      containers:
        - name: web
          image: {{ quote .Values.web.image }}
          args:
            - digvideo
            - web
            - --server={{ .Release.Name }}:8001
            - --metrics-port=8002
            {{- include "digvideo.listening" . | nindent 12 }}
            {{- include "digvideo.webArgs" . | nindent 12 }}
          {{- if .Values.tls.secret }}
          env:
            - { name: DIGVIDEO_TLS_CA, value: /tls/ca.crt }
            {{- if .Values.tls.mutual }}
            - { name: DIGVIDEO_TLS_CERT, value: /tls/tls.crt }
            - { name: DIGVIDEO_TLS_KEY, value: /tls/tls.key }
            {{- end }}
          {{- end }}
          ports:
            - { name: web, containerPort: 8080 }
            - { name: metrics, containerPort: 8002 }
          resources: {{ toJson .Values.web.resources }}
          {{- include "digvideo.container" . | nindent 10 }}
          volumeMounts:
            - { name: cache, mountPath: /cache }
            {{- if .Values.tls.secret }}
            - { name: tls, mountPath: /tls, readOnly: true }
            {{- end }}
      volumes:
        - { name: cache, emptyDir: {} } # videos on their way to the server
        {{- with .Values.tls.secret }}
        - { name: tls, secret: { secretName: {{ quote . }} } }
        {{- end }}
{{- end }}
