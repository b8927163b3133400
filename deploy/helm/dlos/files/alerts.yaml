# For Compose and the chart alike. They expect the monitor port to be scraped as job="dlos".
groups:
  - name: dlos
    rules:
      - alert: DlosDown
        expr: max by (namespace) (up{job="dlos"}) == 0 or absent(up{job="dlos"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No DLOS server answers. Read its log, or run `dlos doctor`.
      - alert: DlosDatabaseAway
        expr: dlos_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use its database, and refuses calls until it is back or has room."
      - alert: DlosCheckerDown
        expr: dlos_plugin_ready_processes == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.plugin }} checker has no process on {{ $labels.instance }}. See `dlos plugin list`."
      - alert: DlosCallsFailing
        expr: |
          sum by (namespace) (rate(dlos_calls_total{code=~"INTERNAL|UNAVAILABLE"}[5m]))
          / sum by (namespace) (rate(dlos_calls_total[5m])) > 0.02
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail. The log has the cause."
      - alert: DlosChecksFailing
        expr: |
          sum by (namespace, checker) (rate(dlos_check_seconds_count{status=~"error|partial"}[5m]))
          / sum by (namespace, checker) (rate(dlos_check_seconds_count[5m])) > 0.02
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.checker }} checks fail, which by default blocks."
      - alert: DlosCheckerRestarting
        expr: increase(dlos_plugin_restarts_total[15m]) > 3
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.plugin }} checker keeps dying on {{ $labels.instance }}. Check its memory."
      # A key over its rate gets the same code, and that is no lack of room.
      - alert: DlosSheddingLoad
        expr: |
          (
            sum by (namespace) (rate(dlos_calls_total{code="RESOURCE_EXHAUSTED"}[5m]))
            - (sum by (namespace) (rate(dlos_rate_limited_total[5m])) or 0 * sum by (namespace) (dlos_calls_in_flight))
          ) / sum by (namespace) (rate(dlos_calls_total[5m])) > 0.02
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls are refused for lack of room. Add replicas or cores."
      - alert: DlosSlow
        expr: histogram_quantile(0.95, sum by (namespace, le) (rate(dlos_call_seconds_bucket{method="Validate"}[5m]))) > 2.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "One Validate in twenty takes over {{ $value | humanizeDuration }}."
      - alert: DlosRuleFileRefused
        expr: dlos_rule_files_refused > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A rule file has a mistake. Its last good version is active, but a server that restarts will not start.
      - alert: DlosKnowledgeFailing
        expr: sum by (namespace, name) (rate(dlos_knowledge_failures_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The collection or source {{ $labels.name }} cannot be asked."
      - alert: DlosBlockingOften
        expr: |
          sum by (namespace, tenant, rule_set) (increase(dlos_decisions_total{decision="BLOCK"}[15m])) > 20
          and sum by (namespace, tenant, rule_set) (increase(dlos_decisions_total{decision="BLOCK"}[15m]))
          > 0.2 * sum by (namespace, tenant, rule_set) (increase(dlos_decisions_total[15m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.rule_set }} blocks over a fifth of the outputs of {{ $labels.tenant }}. See `dlos decisions`."
      - alert: DlosCallersRefused
        expr: sum by (namespace) (rate(dlos_calls_total{code=~"UNAUTHENTICATED|PERMISSION_DENIED"}[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than one call a second has no valid key, or lacks the scope.
