# The autoscaler's measure of latency. An idle pod counts as 0, since a missing value would stop it from scaling down.
groups:
  - name: dlos-autoscaling
    interval: 15s
    rules:
      - record: pod:dlos_validate_seconds:p95
        expr: |
          histogram_quantile(0.95, sum by (namespace, pod, le) (rate(dlos_call_seconds_bucket{method="Validate"}[2m]))) >= 0
          or 0 * max by (namespace, pod) (dlos_calls_in_flight)
