{{- if .Values.evolve.enabled }}
apiVersion: batch/v1
kind: CronJob
{{ include "dlos.metadata" (list . "-evolve") }}
spec:
  schedule: {{ quote .Values.evolve.schedule }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: {{ int .Values.evolve.deadlineSeconds }}
      template:
        metadata:
          labels:
            {{- include "dlos.selector" . | nindent 12 }}
            app.kubernetes.io/component: evolve
            {{- with .Values.podLabels }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.podAnnotations }}
          annotations: {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          {{- include "dlos.pod" . | nindent 10 }}
          restartPolicy: Never
          containers:
            # A kernel of its own, on the database: it needs no key, and takes no cores from callers.
            - name: evolve
              args: [evolve, --all, --author=cronjob{{ if .Values.evolve.apply }}, --apply{{ end }}]
              {{- include "dlos.container" (list . false) | nindent 14 }}
              resources: {{- toYaml .Values.evolve.resources | nindent 16 }}
          {{- include "dlos.volumes" (list . false) | nindent 10 }}
{{- end }}
