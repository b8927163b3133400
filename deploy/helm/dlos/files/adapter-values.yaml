# Values for the prometheus-adapter chart. They give the autoscaler what recording.yaml records.
rules:
  custom:
    - seriesQuery: pod:dlos_validate_seconds:p95{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: { resource: namespace }
          pod: { resource: pod }
      name: { matches: "^.*$", as: dlos_validate_p95_seconds }
      metricsQuery: max by (<<.GroupBy>>) (<<.Series>>{<<.LabelMatchers>>})
