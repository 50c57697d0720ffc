# Alert rules for Prometheus. They expect the scrape job to be named calve.
groups:
  - name: calve
    rules:
      - alert: CalveDown
        expr: up{job="calve"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: CalveDeliveryFailing
        expr: >-
          sum by (region, channel_name) (
            rate(calve_kinesis_delivery_to_iceberg_failed_deliveries_total[5m])
            or rate(calve_kinesis_delivery_to_s3_failed_deliveries_total[5m])
          ) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Channel {{ $labels.channel_name }} cannot deliver. `calve status` says why."

      # No channel's freshness is longer than 900 s.
      - alert: CalveChannelBehind
        expr: >-
          max by (region, channel_name) (
            calve_kinesis_delivery_to_iceberg_data_freshness_seconds
            or calve_kinesis_delivery_to_s3_data_freshness_seconds
          ) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Channel {{ $labels.channel_name }} is {{ $value | humanizeDuration }} behind."

      - alert: CalveRowsRejected
        expr: >-
          sum by (region, channel_name) (
            rate(calve_kinesis_delivery_to_iceberg_failed_row_count_total[30m])
            or rate(calve_kinesis_delivery_to_s3_failed_record_count_total[30m])
          ) / sum by (region, channel_name) (
            rate(calve_kinesis_delivery_to_iceberg_total_row_count_total[30m])
            or rate(calve_kinesis_delivery_to_s3_record_count_total[30m])
          ) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the rows of {{ $labels.channel_name }} become dead
            letters. See `calve dlq list`.

      - alert: CalveMaintenanceFailing
        expr: sum by (region, exported_job) (increase(calve_maintenance_failures_total[1h])) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.exported_job }} keeps failing. `calve status` names the table."

      # Puts are refused below 128 MiB.
      - alert: CalveDiskFilling
        expr: predict_linear(calve_disk_free_bytes[1h], 6 * 3600) < 2^30
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} will have under 1 GiB free within six hours."
