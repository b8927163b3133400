{{/* What the server's pods and Evolve's share. */}}
{{- define "dlos.pod" -}}
automountServiceAccountToken: false
# They would be variables that start with DLOS_.
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $field }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* These two take the context, and whether it is for the server, which alone gets its certificate and the LLM's keys. */}}
{{- define "dlos.volumes" -}}
{{- $serving := last . }}
{{- with first . -}}
{{- $name := include "dlos.name" . -}}
volumes:
  - name: config
    configMap: { name: {{ $name }}-config }
  - name: rules
    configMap: { name: {{ .Values.existingRuleSets | default (print $name "-rules") | quote }} }
  - name: data
    emptyDir: { sizeLimit: {{ quote .Values.scratchSize }} }
  - name: tmp
    emptyDir: { sizeLimit: {{ quote .Values.scratchSize }} }
  {{- with .Values.database.caSecret }}
  - name: database-ca
    secret:
      secretName: {{ quote . }}
      items: [{ key: ca.crt, path: ca.crt }]
  {{- end }}
  {{- with and $serving (include "dlos.tlsSecret" .) }}
  - name: tls
    secret:
      secretName: {{ quote . }}
      defaultMode: 288 # 0440
  {{- end }}
  {{- with and $serving (include "dlos.clientCaSecret" .) }}
  - name: client-ca
    secret:
      secretName: {{ quote . }}
      items: [{ key: ca.crt, path: ca.crt }]
  {{- end }}
  {{- with .Values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "dlos.container" -}}
{{- $serving := last . }}
{{- with first . -}}
{{- $name := include "dlos.name" . }}
{{- $tls := and $serving (include "dlos.tlsSecret" .) }}
{{- $mutual := and $serving (include "dlos.clientCaSecret" .) }}
{{- $image := .Values.image }}
{{- $version := empty $image.digest | ternary (print ":" ($image.tag | default .Chart.AppVersion)) (print "@" $image.digest) -}}
image: {{ print $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- with and $serving (or .Values.llm.existingSecret (and .Values.llm.keys (print $name "-llm"))) }}
envFrom:
  - secretRef: { name: {{ quote . }} }
{{- end }}
env:
  - { name: DLOS_CONFIG, value: /etc/dlos/config/config.toml }
  - { name: DLOS_RULES, value: '["/etc/dlos/rules"]' }
  - { name: DLOS_ACCESS__KEYS, value: {{ quote .Values.access.keys }} }
  - { name: DLOS_DRAIN_SECONDS, value: {{ int .Values.shutdown.drainSeconds | quote }} }
  - name: DLOS_DATABASE
    valueFrom:
      secretKeyRef:
        name: {{ .Values.database.existingSecret | default (print $name "-database") | quote }}
        key: {{ quote .Values.database.key }}
  {{- if .Values.database.caSecret }}
  - { name: PGSSLROOTCERT, value: /etc/dlos/database-ca/ca.crt }
  - { name: PGSSLMODE, value: verify-full }
  {{- end }}
  {{- if $tls }}
  - { name: DLOS_TLS__CERT, value: /etc/dlos/tls/tls.crt }
  - { name: DLOS_TLS__KEY, value: /etc/dlos/tls/tls.key }
  {{- end }}
  {{- if $mutual }}
  - { name: DLOS_TLS__CLIENT_CA, value: /etc/dlos/client-ca/ca.crt }
  {{- end }}
  {{- with .Values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
volumeMounts:
  - { name: config, mountPath: /etc/dlos/config, readOnly: true }
  # With no subPath, or changes would not arrive.
  - { name: rules, mountPath: /etc/dlos/rules, readOnly: true }
  - { name: data, mountPath: /var/lib/dlos }
  - { name: tmp, mountPath: /tmp }
  {{- if .Values.database.caSecret }}
  - { name: database-ca, mountPath: /etc/dlos/database-ca, readOnly: true }
  {{- end }}
  {{- if $tls }}
  - { name: tls, mountPath: /etc/dlos/tls, readOnly: true }
  {{- end }}
  {{- if $mutual }}
  - { name: client-ca, mountPath: /etc/dlos/client-ca, readOnly: true }
  {{- end }}
  {{- with .Values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
