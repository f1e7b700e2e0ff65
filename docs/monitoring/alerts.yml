# One Prometheus job is one cluster. ../runbook.md has a section for each alert.
# A rate needs two samples, so the windows of 3m suit any scrape interval up to Prometheus's default of 1m.
groups:
  - name: corral
    rules:
      # Reads of rows that are known not to exist reach no origin, and are left out.
      - record: job:corral_reads:rate3m
        expr: sum by (job) (rate(corral_reads_total{result!="absent"}[3m]))
      - record: job:corral_hits_per_read:ratio_rate3m
        expr: sum by (job) (rate(corral_reads_total{result="hit"}[3m])) / (job:corral_reads:rate3m > 10)
      - record: job:corral_origin_loads:rate3m
        expr: sum by (job) (rate(corral_loads_granted_total[3m]) + rate(corral_plain_misses_total[3m]))
      # Every node expires every key.
      - record: job:corral_keys_expired:rate3m
        expr: max by (job) (rate(corral_keys_expired_total[3m]))

      - alert: CorralIncident
        expr: max by (job, kind) (increase(corral_incidents_total[3m]) > 0 or corral_incident_active == 1)
        labels: {severity: warning}
        annotations:
          summary: "Corral sees {{ $labels.kind }}. DIAGNOSE names the keys and the cure."

      - alert: CorralHitRateLow
        expr: job:corral_hits_per_read:ratio_rate3m < 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The hit rate is {{ $value | humanizePercentage }}."

      - alert: CorralHitRateDropped
        expr: avg_over_time(job:corral_hits_per_read:ratio_rate3m[30m] offset 3m) - job:corral_hits_per_read:ratio_rate3m >= 0.2
        labels: {severity: critical}
        annotations:
          summary: "The hit rate is {{ $value | humanizePercentage }} of reads below the last half hour's."

      - alert: CorralOriginLoadSpike
        expr: (job:corral_origin_loads:rate3m > 50) > 3 * avg_over_time(job:corral_origin_loads:rate3m[30m] offset 3m)
        labels: {severity: critical}
        annotations:
          summary: "The origin gets {{ $value | humanize }} loads a second, over three times the last half hour's."

      - alert: CorralExpiryWave
        expr: |
          (job:corral_keys_expired:rate3m > 10) > 3 * avg_over_time(job:corral_keys_expired:rate3m[30m] offset 3m)
          and max by (job) (increase(corral_keys_expired_total[3m]) / max_over_time(corral_keys[4m])) > 0.1
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the keys expired within three minutes."

      - alert: CorralLockContention
        expr: (sum by (job) (rate(corral_lock_contentions_total[3m])) > 20) > 0.05 * job:corral_reads:rate3m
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

      - alert: CorralNodeCannotCatchUp
        expr: max by (job, addr) (corral_raft_member_behind and corral_raft_member_up == 1) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The node at {{ $labels.addr }} has been catching up for ten minutes, and serves nothing."

      # The node that differs exits, so it is the others that tell.
      - alert: CorralNodeDiffers
        expr: max by (job) (increase(corral_raft_differences_total[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The nodes' data has differed. Their logs name the node."

      # Scrapes on either side of one failover can show two leaders, but not for long.
      - alert: CorralSeveralLeaders
        expr: sum by (job) (corral_raft_is_leader) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} nodes lead, so they are not one cluster."

      # A cache that is full of copies is well, so only what cannot be evicted counts.
      - alert: CorralMemoryFilling
        expr: max by (job) (corral_memory_unevictable_bytes / (corral_memory_limit_bytes > 0)) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the memory limit cannot be evicted."

      # A code's series begins with its first error, which increase() does not see.
      - alert: CorralOutOfMemory
        expr: |
          sum by (job) (
            increase(corral_errors_total{code="OOM"}[3m]) > 0
            or (corral_errors_total{code="OOM"} unless corral_errors_total{code="OOM"} offset 3m) and on (job, instance) corral_keys offset 3m
          )
        labels: {severity: critical}
        annotations:
          summary: "Writes are refused for lack of memory."

      - alert: CorralDiskFilling
        expr: corral_disk_free_bytes < 0.1 * corral_disk_size_bytes or corral_disk_free_bytes < corral_memory_used_bytes + 128 * 2^20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left. A node whose disk is full exits."

      # Clients meet these codes in their normal work, or other alerts cover them.
      - alert: CorralErrorRateHigh
        expr: |
          (sum by (job, code) (rate(corral_errors_total{code!~"NOSCRIPT|ORIGINDOWN|OOM"}[3m])) > 1)
          > on (job) group_left 0.01 * sum by (job) (rate(corral_command_duration_seconds_count[3m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} commands a second fail with {{ $labels.code }}, which is over 1% of all."

      - alert: CorralCertificateEnding
        expr: corral_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} ends in {{ $value | humanizeDuration }}."

      - alert: CorralReloadFailed
        expr: corral_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use a changed certificate, password or ACL file, and would not start with it."

      - alert: CorralClockSkew
        expr: abs(corral_clock_skew_seconds) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} is off by {{ $value | humanizeDuration }}."
