apiVersion: apps/v1
kind: Deployment
{{ include "dlos.metadata" (list . "") }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "dlos.serverSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "dlos.serverSelector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # What is read only at the start. The rule sets are not in it.
        checksum/settings: {{ pick .Values "config" "database" "tls" "llm" | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "dlos.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.shutdown.pauseSeconds .Values.shutdown.drainSeconds 10 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "dlos.serverSelector" . | nindent 14 }}
      containers:
        - name: dlos
          args: [serve]
          {{- include "dlos.container" (list . true) | nindent 10 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: http, containerPort: 8080 }
            - { name: monitor, containerPort: 9090 }
          # Only readiness follows the database, since a restart would not bring it back.
          startupProbe:
            httpGet: { path: /live, port: monitor }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /health, port: monitor }
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /live, port: monitor }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              exec:
                command: [sleep, {{ int .Values.shutdown.pauseSeconds | quote }}]
      {{- include "dlos.volumes" (list . true) | nindent 6 }}
