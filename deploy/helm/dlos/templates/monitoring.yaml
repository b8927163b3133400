{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "dlos.metadata" (list . "" .Values.serviceMonitor.labels) }}
spec:
  # The rules look for job="dlos".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "dlos.selector" . | nindent 6 }}
      app.kubernetes.io/component: pods
  endpoints:
    - { port: monitor, path: /metrics, interval: 15s }
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "dlos.metadata" (list . "" .Values.prometheusRule.labels) }}
spec:
  {{- $alerts := .Files.Get "files/alerts.yaml" | fromYaml }}
  {{- $recording := .Files.Get "files/recording.yaml" | fromYaml }}
  groups: {{- concat $alerts.groups $recording.groups | toYaml | nindent 4 }}
{{- end }}
