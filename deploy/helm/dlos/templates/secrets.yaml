{{- $secrets := dict "-llm" .Values.llm.keys }}
{{- with .Values.database.url }}
{{- $_ := set $secrets "-database" (dict $.Values.database.key .) }}
{{- end }}
{{- with .Values.tls.cert }}
{{- $_ := set $secrets "-tls" (dict "tls.crt" . "tls.key" $.Values.tls.key) }}
{{- end }}
{{- with .Values.tls.clientCa.cert }}
{{- $_ := set $secrets "-client-ca" (dict "ca.crt" .) }}
{{- end }}
{{- range $suffix, $values := $secrets }}
{{- if $values }}
---
apiVersion: v1
kind: Secret
{{ include "dlos.metadata" (list $ $suffix) }}
data:
  {{- range $key, $value := $values }}
  {{ quote $key }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
{{- end }}
