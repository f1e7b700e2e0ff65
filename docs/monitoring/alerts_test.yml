# promtool test rules alerts_test.yml
# Everything runs at Prometheus's default interval.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: the hit rate falls from 95% to 50%
    interval: 1m
    input_series:
      - {series: 'corral_reads_total{job="c", instance="a", result="hit"}', values: '0+28500x20 585000+15000x10'}
      - {series: 'corral_reads_total{job="c", instance="a", result="miss"}', values: '0+1500x20 45000+15000x10'}
      - {series: 'corral_plain_misses_total{job="c", instance="a"}', values: '0+1500x20 45000+15000x10'}
      - {series: 'corral_loads_granted_total{job="c", instance="a"}', values: '0x31'}
    alert_rule_test:
      - {eval_time: 20m, alertname: CorralHitRateLow}
      - {eval_time: 20m, alertname: CorralHitRateDropped}
      - {eval_time: 20m, alertname: CorralOriginLoadSpike}
      - eval_time: 23m
        alertname: CorralHitRateDropped
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "The hit rate is 45% of reads below the last half hour's."}
      - eval_time: 23m
        alertname: CorralOriginLoadSpike
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "The origin gets 250 loads a second, over three times the last half hour's."}
      - {eval_time: 22m, alertname: CorralHitRateLow}
      - eval_time: 28m
        alertname: CorralHitRateLow
        exp_alerts:
          - exp_labels: {job: c, severity: warning}
            exp_annotations: {summary: "The hit rate is 50%."}

  - name: a flood that a filter turns away, and a trickle of misses
    interval: 1m
    input_series:
      - {series: 'corral_reads_total{job="c", instance="a", result="hit"}', values: '0+30x30'}
      - {series: 'corral_reads_total{job="c", instance="a", result="miss"}', values: '0+90x30'}
      - {series: 'corral_reads_total{job="c", instance="a", result="absent"}', values: '0+90000x30'}
    alert_rule_test:
      - {eval_time: 28m, alertname: CorralHitRateLow}

  - name: steady expiry on two nodes, and then a wave
    interval: 1m
    input_series:
      - {series: 'corral_keys_expired_total{job="c", instance="a"}', values: '0+6000x20 180000+6000x10'}
      - {series: 'corral_keys_expired_total{job="c", instance="b"}', values: '0+6000x20 180000+6000x10'}
      - {series: 'corral_keys{job="c", instance="a"}', values: '100000x31'}
      - {series: 'corral_keys{job="c", instance="b"}', values: '100000x31'}
    alert_rule_test:
      - {eval_time: 20m, alertname: CorralExpiryWave}
      - eval_time: 21m
        alertname: CorralExpiryWave
        exp_alerts:
          - exp_labels: {job: c, severity: warning}
            exp_annotations: {summary: "Over a tenth of the keys expired within three minutes."}

  - name: callers queue behind loads
    interval: 1m
    input_series:
      - {series: 'corral_reads_total{job="c", instance="a", result="hit"}', values: '0+30000x20'}
      - {series: 'corral_lock_contentions_total{job="c", instance="a"}', values: '0+900x10 12000+3000x9'}
    alert_rule_test:
      - {eval_time: 10m, alertname: CorralLockContention}
      - eval_time: 16m
        alertname: CorralLockContention
        exp_alerts:
          - exp_labels: {job: c, severity: warning}
            exp_annotations: {summary: "50 reads a second have no value to serve, and wait for another caller's load."}

  - name: an incident comes and goes between two scrapes
    interval: 1m
    input_series:
      - {series: 'corral_incidents_total{job="c", instance="a", kind="breakdown"}', values: '0x4 1x10'}
      - {series: 'corral_incident_active{job="c", instance="a", kind="breakdown"}', values: '0x15'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CorralIncident}
      - eval_time: 5m
        alertname: CorralIncident
        exp_alerts:
          - exp_labels: {job: c, severity: warning, kind: breakdown}
            exp_annotations: {summary: "Corral sees breakdown. DIAGNOSE names the keys and the cure."}
      - {eval_time: 10m, alertname: CorralIncident}

  - name: only a filter that cannot grow is full
    interval: 1m
    input_series:
      - {series: 'corral_filter_fill_ratio{job="c", instance="a", db="0", filter="ids"}', values: '0.5 0.95'}
      - {series: 'corral_filter_scalable{job="c", instance="a", db="0", filter="ids"}', values: '0 0'}
      - {series: 'corral_filter_fill_ratio{job="c", instance="a", db="0", filter="grows"}', values: '0.99 0.99'}
      - {series: 'corral_filter_scalable{job="c", instance="a", db="0", filter="grows"}', values: '1 1'}
    alert_rule_test:
      - {eval_time: 0m, alertname: CorralFilterFull}
      - eval_time: 1m
        alertname: CorralFilterFull
        exp_alerts:
          - exp_labels: {job: c, severity: warning, db: "0", filter: ids}
            exp_annotations: {summary: "Filter ids is 95% full, and cannot grow."}

  - name: a filter is missing, and then incomplete
    interval: 1m
    input_series:
      - {series: 'corral_filter_missing{job="c", instance="a", db="0", filter="ids"}', values: '1x12 0x20'}
      - {series: 'corral_filter_incomplete{job="c", instance="a", db="0", filter="ids"}', values: '_x13 1x20'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CorralFilterMissing}
      - eval_time: 12m
        alertname: CorralFilterMissing
        exp_alerts:
          - exp_labels: {job: c, severity: warning, db: "0", filter: ids}
            exp_annotations: {summary: "A guard names filter ids, which does not exist."}
      - {eval_time: 12m, alertname: CorralFilterIncomplete}
      - {eval_time: 24m, alertname: CorralFilterMissing}
      - eval_time: 24m
        alertname: CorralFilterIncomplete
        exp_alerts:
          - exp_labels: {job: c, severity: warning, db: "0", filter: ids}
            exp_annotations: {summary: "Filter ids lets everything through until it is loaded again."}

  - name: a breaker opens
    interval: 1m
    input_series:
      - {series: 'corral_guard_breaker_open{job="c", instance="a", db="0", prefix="p:"}', values: '0 1 1'}
    alert_rule_test:
      - {eval_time: 1m, alertname: CorralBreakerOpen}
      - eval_time: 2m
        alertname: CorralBreakerOpen
        exp_alerts:
          - exp_labels: {job: c, severity: critical, db: "0", prefix: "p:"}
            exp_annotations: {summary: "Loads under p: are failing, and only probes reach the origin."}

  - name: one node loses the leader, and then both
    interval: 1m
    input_series:
      - {series: 'corral_raft_has_leader{job="c", instance="a"}', values: '1 0x8'}
      - {series: 'corral_raft_has_leader{job="c", instance="b"}', values: '1x4 0x4'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CorralNoLeader}
      - eval_time: 6m
        alertname: CorralNoLeader
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "The cluster has no leader, and takes no writes."}

  - name: no node answers
    interval: 1m
    input_series:
      - {series: 'corral_raft_has_leader{job="c", instance="a"}', values: '1 stale'}
      - {series: 'up{job="c", instance="a"}', values: '1 0x20'}
      - {series: 'up{job="other", instance="z"}', values: '0x21'}
    alert_rule_test:
      - eval_time: 20m
        alertname: CorralNoLeader
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "The cluster has no leader, and takes no writes."}

  - name: a node falls behind, catches up, and goes down
    interval: 1m
    input_series:
      - {series: 'corral_raft_member_lag_entries{job="c", instance="a", member="m", addr="b:6379"}', values: '5 5000x4 0x10'}
      - {series: 'corral_raft_member_up{job="c", instance="a", member="m", addr="b:6379"}', values: '1x9 0x6'}
    alert_rule_test:
      - {eval_time: 1m, alertname: CorralNodeLagging}
      - eval_time: 4m
        alertname: CorralNodeLagging
        exp_alerts:
          - exp_labels: {job: c, severity: warning, member: m, addr: "b:6379"}
            exp_annotations: {summary: "The node at b:6379 is behind or out of reach, so the cluster can bear one failure fewer."}
      - {eval_time: 8m, alertname: CorralNodeLagging}
      - eval_time: 14m
        alertname: CorralNodeLagging
        exp_alerts:
          - exp_labels: {job: c, severity: warning, member: m, addr: "b:6379"}
            exp_annotations: {summary: "The node at b:6379 is behind or out of reach, so the cluster can bear one failure fewer."}

  - name: a feed stops and catches up, while one node's figure is old
    interval: 1m
    input_series:
      - {series: 'corral_feed_lag_seconds{job="c", instance="a", db="0", feed="shop"}', values: '0x3 30+30x5 0x5'}
      - {series: 'corral_feed_lag_seconds{job="c", instance="b", db="0", feed="shop"}', values: '500+30x15'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CorralFeedLagging}
      - eval_time: 8m
        alertname: CorralFeedLagging
        exp_alerts:
          - exp_labels: {job: c, severity: critical, db: "0", feed: shop}
            exp_annotations: {summary: "Feed shop is 2m 30s behind the database, so cached values may be old."}
      - {eval_time: 12m, alertname: CorralFeedLagging}

  - name: a node catches up once, and then never
    interval: 1m
    input_series:
      - {series: 'corral_raft_member_behind{job="c", instance="a", member="m", addr="b:6379"}', values: '1x5 0 1x20'}
      - {series: 'corral_raft_member_up{job="c", instance="a", member="m", addr="b:6379"}', values: '1x30'}
    alert_rule_test:
      - {eval_time: 12m, alertname: CorralNodeCannotCatchUp}
      - eval_time: 17m
        alertname: CorralNodeCannotCatchUp
        exp_alerts:
          - exp_labels: {job: c, severity: critical, addr: "b:6379"}
            exp_annotations: {summary: "The node at b:6379 has been catching up for ten minutes, and serves nothing."}

  - name: a node differs for a moment, and exits
    interval: 1m
    input_series:
      - {series: 'corral_raft_differences_total{job="c", instance="a"}', values: '0x4 2x40'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CorralNodeDiffers}
      - {eval_time: 40m, alertname: CorralNodeDiffers}
      - eval_time: 20m
        alertname: CorralNodeDiffers
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "The nodes' data has differed. Their logs name the node."}

  - name: a failover between two scrapes, and then two clusters
    interval: 1m
    input_series:
      - {series: 'corral_raft_is_leader{job="c", instance="a"}', values: '1 1 0 0 1x5'}
      - {series: 'corral_raft_is_leader{job="c", instance="b"}', values: '0 1x8'}
    alert_rule_test:
      - {eval_time: 1m, alertname: CorralSeveralLeaders}
      - {eval_time: 3m, alertname: CorralSeveralLeaders}
      - eval_time: 6m
        alertname: CorralSeveralLeaders
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "2 nodes lead, so they are not one cluster."}

  - name: sessions fill the memory
    interval: 1m
    input_series:
      - {series: 'corral_memory_unevictable_bytes{job="c", instance="a"}', values: '100x9 900x9'}
      - {series: 'corral_memory_limit_bytes{job="c", instance="a"}', values: '1000x19'}
    alert_rule_test:
      - {eval_time: 9m, alertname: CorralMemoryFilling}
      - eval_time: 15m
        alertname: CorralMemoryFilling
        exp_alerts:
          - exp_labels: {job: c, severity: warning}
            exp_annotations: {summary: "90% of the memory limit cannot be evicted."}

  - name: one burst of refused writes
    interval: 1m
    input_series:
      - {series: 'corral_errors_total{job="c", instance="a", code="OOM"}', values: '_x5 40x20'}
      - {series: 'corral_keys{job="c", instance="a"}', values: '9x25'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CorralOutOfMemory}
      - {eval_time: 10m, alertname: CorralOutOfMemory}
      - eval_time: 5m
        alertname: CorralOutOfMemory
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "Writes are refused for lack of memory."}

  - name: the disk has no room for the next snapshot
    interval: 1m
    input_series:
      - {series: 'corral_disk_free_bytes{job="c", instance="a"}', values: '8589934592x9 2147483648x9'}
      - {series: 'corral_disk_size_bytes{job="c", instance="a"}', values: '12000000000x19'}
      - {series: 'corral_memory_used_bytes{job="c", instance="a"}', values: '3000000000x19'}
    alert_rule_test:
      - {eval_time: 9m, alertname: CorralDiskFilling}
      - eval_time: 15m
        alertname: CorralDiskFilling
        exp_alerts:
          - exp_labels: {job: c, instance: a, severity: warning}
            exp_annotations: {summary: "a has 2GiB of disk left. A node whose disk is full exits."}

  - name: a release uses a key of the wrong type
    interval: 1m
    input_series:
      - {series: 'corral_errors_total{job="c", instance="a", code="WRONGTYPE"}', values: '0+120x9 7080+6000x12'}
      - {series: 'corral_errors_total{job="c", instance="a", code="NOSCRIPT"}', values: '0+6000x22'}
      - {series: 'corral_command_duration_seconds_count{job="c", instance="a", command="get"}', values: '0+60000x22'}
    alert_rule_test:
      - {eval_time: 9m, alertname: CorralErrorRateHigh}
      - eval_time: 18m
        alertname: CorralErrorRateHigh
        exp_alerts:
          - exp_labels: {job: c, severity: warning, code: WRONGTYPE}
            exp_annotations: {summary: "100 commands a second fail with WRONGTYPE, which is over 1% of all."}

  - name: a certificate nears its end
    interval: 1m
    input_series:
      - {series: 'corral_certificate_expiry_timestamp_seconds{job="c", instance="a"}', values: '1209900x10'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CorralCertificateEnding}
      - eval_time: 10m
        alertname: CorralCertificateEnding
        exp_alerts:
          - exp_labels: {job: c, instance: a, severity: warning}
            exp_annotations: {summary: "The certificate of a ends in 13d 23h 55m 0s."}

  - name: a file stays unusable
    interval: 1m
    input_series:
      - {series: 'corral_reload_failed{job="c", instance="a"}', values: '1 0 1x9'}
    alert_rule_test:
      - {eval_time: 5m, alertname: CorralReloadFailed}
      - eval_time: 7m
        alertname: CorralReloadFailed
        exp_alerts:
          - exp_labels: {job: c, instance: a, severity: warning}
            exp_annotations: {summary: "a cannot use a changed certificate, password or ACL file, and would not start with it."}

  - name: a clock falls behind
    interval: 1m
    input_series:
      - {series: 'corral_clock_skew_seconds{job="c", instance="a"}', values: '0.2x9 -90x9'}
    alert_rule_test:
      - {eval_time: 9m, alertname: CorralClockSkew}
      - eval_time: 15m
        alertname: CorralClockSkew
        exp_alerts:
          - exp_labels: {job: c, instance: a, severity: warning}
            exp_annotations: {summary: "The clock of a is off by 1m 30s."}
