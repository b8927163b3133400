{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "dlos.metadata" (list . "") }}
spec:
  podSelector:
    matchLabels: {{- include "dlos.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with no peers would let everyone through, so it is left out. */}}
  {{- with .Values.networkPolicy }}
  {{- if or .clients .monitoring }}
  ingress:
    {{- with .clients }}
    - from: {{- toYaml . | nindent 8 }}
      ports: [{ port: 50051 }, { port: 8080 }]
    {{- end }}
    {{- with .monitoring }}
    - from: {{- toYaml . | nindent 8 }}
      ports: [{ port: 9090 }]
    {{- end }}
  {{- end }}
  egress:
    - to: {{- toYaml .database.peers | nindent 8 }}
      ports: [{ port: {{ int .database.port }} }]
    {{- with .dns }}
    - to: {{- toYaml . | nindent 8 }}
      # OpenShift's DNS pods listen on 5353.
      ports: [{ port: 53, protocol: UDP }, { port: 53 }, { port: 5353, protocol: UDP }, { port: 5353 }]
    {{- end }}
    {{- with .extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- end }}
{{- end }}
