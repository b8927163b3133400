{{- /* Mistakes that the schema cannot put into words. This file makes no object. */}}
{{- $faults := list }}
{{- with .Values }}
{{- if not .image.repository }}
{{- $faults = append $faults "image.repository: is required; build deploy/Dockerfile and push it to your registry" }}
{{- end }}
{{- if eq (empty .database.existingSecret) (empty .database.url) }}
{{- $faults = append $faults "database: give either existingSecret or url; replicas need a PostgreSQL to share" }}
{{- end }}
{{- if and .networkPolicy.enabled (not .networkPolicy.database.peers) }}
{{- $faults = append $faults "networkPolicy.database.peers: is required, or the pods could not reach PostgreSQL" }}
{{- end }}
{{- if and .networkPolicy.enabled .serviceMonitor.enabled (not .networkPolicy.monitoring) }}
{{- $faults = append $faults "networkPolicy.monitoring: is required with a ServiceMonitor, or Prometheus could not reach the pods" }}
{{- end }}
{{- if ne (empty .tls.cert) (empty .tls.key) }}
{{- $faults = append $faults "tls: cert and key go together" }}
{{- end }}
{{- if and (include "dlos.clientCaSecret" $) (not (include "dlos.tlsSecret" $)) }}
{{- $faults = append $faults "tls.clientCa: needs the server's certificate too" }}
{{- end }}
{{- range $table, $both := dict "tls" (and .tls.existingSecret .tls.cert) "tls.clientCa" (and .tls.clientCa.existingSecret .tls.clientCa.cert) "llm" (and .llm.existingSecret .llm.keys) }}
{{- if $both }}
{{- $faults = append $faults (print $table ": give either existingSecret or the values") }}
{{- end }}
{{- end }}
{{- if not (or .ruleSets .existingRuleSets) }}
{{- $faults = append $faults "ruleSets: needs at least one, unless existingRuleSets is given" }}
{{- end }}
{{- if gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas) }}
{{- $faults = append $faults "autoscaling.minReplicas: is above maxReplicas" }}
{{- end }}
{{- end }}
{{- with $faults }}
{{- fail (print "\n" (join "\n" .)) }}
{{- end }}
