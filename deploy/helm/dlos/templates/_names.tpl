{{/* Short enough for its longest suffix: a CronJob's name has 52 characters at most. A hash keeps cut names apart. */}}
{{- define "dlos.name" -}}
{{- $name := ternary .Release.Name (printf "%s-dlos" .Release.Name) (contains "dlos" .Release.Name) -}}
{{- if gt (len .Release.Name) 45 -}}
{{- printf "%s-%s" ($name | trunc 36 | trimSuffix "-") (sha256sum .Release.Name | trunc 8) -}}
{{- else -}}
{{- $name | trunc 45 | trimSuffix "-" -}}
{{- end -}}
{{- end }}

{{- define "dlos.selector" -}}
app.kubernetes.io/name: dlos
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "dlos.serverSelector" -}}
{{ include "dlos.selector" . }}
app.kubernetes.io/component: server
{{- end }}

{{/* Takes the context, the name's suffix, and perhaps more labels. */}}
{{- define "dlos.metadata" -}}
{{- $ := first . -}}
metadata:
  name: {{ include "dlos.name" $ }}{{ index . 1 }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "dlos.selector" $ | nindent 4 }}
    app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ $.Release.Service }}
    {{- range $labels := slice . 2 }}
    {{- range $name, $value := $labels }}
    {{ $name }}: {{ $value | quote }}
    {{- end }}
    {{- end }}
{{- end }}

{{/* These two are empty when it is off. */}}
{{- define "dlos.tlsSecret" -}}
{{- or .Values.tls.existingSecret (and .Values.tls.cert (print (include "dlos.name" .) "-tls")) -}}
{{- end }}

{{- define "dlos.clientCaSecret" -}}
{{- or .Values.tls.clientCa.existingSecret (and .Values.tls.clientCa.cert (print (include "dlos.name" .) "-client-ca")) -}}
{{- end }}
