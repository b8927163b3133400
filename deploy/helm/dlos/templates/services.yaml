apiVersion: v1
kind: Service
{{ include "dlos.metadata" (list . "") }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "dlos.serverSelector" . | nindent 4 }}
  ports:
    - { name: grpc, port: {{ int .Values.service.grpcPort }}, targetPort: grpc }
    - { name: {{ include "dlos.tlsSecret" . | empty | ternary "http" "https" }}, port: {{ int .Values.service.httpPort }}, targetPort: http }
---
# One address for each pod. The monitor port is only here, so that no load balancer publishes it.
apiVersion: v1
kind: Service
{{ include "dlos.metadata" (list . "-pods" (dict "app.kubernetes.io/component" "pods")) }}
spec:
  clusterIP: None
  selector: {{- include "dlos.serverSelector" . | nindent 4 }}
  ports:
    - { name: grpc, port: 50051, targetPort: grpc }
    - { name: monitor, port: 9090, targetPort: monitor }
