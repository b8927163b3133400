apiVersion: v1
kind: ConfigMap
{{ include "dlos.metadata" (list . "-config") }}
data: {{- dict "config.toml" .Values.config | toYaml | nindent 2 }}
{{- if not .Values.existingRuleSets }}
---
apiVersion: v1
kind: ConfigMap
{{ include "dlos.metadata" (list . "-rules") }}
data:
  {{- range $name, $text := .Values.ruleSets }}
  {{- dict (print $name ".toml") $text | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
