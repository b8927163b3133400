{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "dlos.metadata" (list . "") }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "dlos.name" . }} }
  {{- with .Values.autoscaling }}
  minReplicas: {{ int .minReplicas }}
  maxReplicas: {{ int .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ int .cpuPercent }} }
    {{- if .latency.enabled }}
    - type: Pods
      pods:
        metric: { name: dlos_validate_p95_seconds }
        target: { type: AverageValue, averageValue: {{ int .latency.milliseconds }}m }
    {{- end }}
  {{- end }}
  behavior:
    # Loading the models takes a new pod's whole CPU, which must not call for yet more pods.
    scaleUp:
      stabilizationWindowSeconds: 60
      policies: [{ type: Pods, value: 2, periodSeconds: 60 }]
    scaleDown:
      policies: [{ type: Pods, value: 1, periodSeconds: 120 }]
{{- end }}
