# One Prometheus job is one cluster. ../runbook.md has a section for each alert.
groups:
  - name: corral
    rules:
      # Reads of rows that are known not to exist reach no origin, and are left out.
      - record: job:corral_reads:rate1m
        expr: sum by (job) (rate(corral_reads_total{result!="absent"}[1m]))
      - record: job:corral_hits_per_read:ratio_rate1m
        expr: sum by (job) (rate(corral_reads_total{result="hit"}[1m])) / (job:corral_reads:rate1m > 10)
      - record: job:corral_origin_loads:rate1m
        expr: sum by (job) (rate(corral_loads_granted_total[1m]) + rate(corral_plain_misses_total[1m]))
      # Every node expires every key.
      - record: job:corral_keys_expired:rate1m
        expr: max by (job) (rate(corral_keys_expired_total[1m]))

      - alert: CorralIncident
        expr: max by (job, kind) (increase(corral_incidents_total[1m]) > 0 or corral_incident_active == 1)
        labels: {severity: warning}
        annotations:
          summary: "Corral sees {{ $labels.kind }}. DIAGNOSE names the keys and the cure."

      - alert: CorralHitRateLow
        expr: job:corral_hits_per_read:ratio_rate1m < 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The hit rate is {{ $value | humanizePercentage }}."

      - alert: CorralHitRateDropped
        expr: avg_over_time(job:corral_hits_per_read:ratio_rate1m[30m] offset 2m) - job:corral_hits_per_read:ratio_rate1m >= 0.2
        labels: {severity: critical}
        annotations:
          summary: "The hit rate is {{ $value | humanizePercentage }} of reads below the last half hour's."

      - alert: CorralOriginLoadSpike
        expr: (job:corral_origin_loads:rate1m > 50) > 3 * avg_over_time(job:corral_origin_loads:rate1m[30m] offset 2m)
        labels: {severity: critical}
        annotations:
          summary: "The origin gets {{ $value | humanize }} loads a second, over three times the last half hour's."

      - alert: CorralExpiryWave
        expr: |
          (job:corral_keys_expired:rate1m > 10) > 3 * avg_over_time(job:corral_keys_expired:rate1m[30m] offset 2m)
          and max by (job) (increase(corral_keys_expired_total[1m]) / max_over_time(corral_keys[2m])) > 0.1
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the keys expired within a minute."

      - alert: CorralLockContention
        expr: (sum by (job) (rate(corral_lock_contentions_total[1m])) > 20) > 0.05 * job:corral_reads:rate1m
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} reads a second have no value to serve, and wait for another caller's load."

      - alert: CorralFilterFull
        expr: max by (job, db, filter) (corral_filter_fill_ratio >= 0.9 and corral_filter_scalable == 0)
        labels: {severity: warning}
        annotations:
          summary: "Filter {{ $labels.filter }} is {{ $value | humanizePercentage }} full, and cannot grow."

      - alert: CorralFilterMissing
        expr: max by (job, db, filter) (corral_filter_missing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A guard names filter {{ $labels.filter }}, which does not exist."

      - alert: CorralFilterIncomplete
        expr: max by (job, db, filter) (corral_filter_incomplete) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Filter {{ $labels.filter }} lets everything through until it is loaded again."

      - alert: CorralFeedLagging
        expr: min by (job, db, feed) (corral_feed_lag_seconds) > 10
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Feed {{ $labels.feed }} is {{ $value | humanizeDuration }} behind the database, so cached values may be old."

      - alert: CorralBreakerOpen
        expr: max by (job, db, prefix) (corral_guard_breaker_open) == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Loads under {{ $labels.prefix }} are failing, and only probes reach the origin."

      # The second half covers a cluster of which no node answers at all.
      - alert: CorralNoLeader
        expr: |
          max by (job) (corral_raft_has_leader) == 0
          or (max by (job) (up) == 0 and on (job) max_over_time(corral_raft_has_leader[1d]))
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The cluster has no leader, and takes no writes."

      - alert: CorralNodeLagging
        expr: max by (job, member, addr) (corral_raft_member_lag_entries > 1000 or corral_raft_member_up == 0)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The node at {{ $labels.addr }} is behind or out of reach, so the cluster can bear one failure fewer."
