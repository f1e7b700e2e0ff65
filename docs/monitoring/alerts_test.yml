# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: the hit rate falls from 95% to 50%
    interval: 30s
    input_series:
      - {series: 'corral_reads_total{job="c", instance="a", result="hit"}', values: '0+28500x20 585000+15000x10'}
      - {series: 'corral_reads_total{job="c", instance="a", result="miss"}', values: '0+1500x20 45000+15000x10'}
      - {series: 'corral_plain_misses_total{job="c", instance="a"}', values: '0+1500x20 45000+15000x10'}
      - {series: 'corral_loads_granted_total{job="c", instance="a"}', values: '0x31'}
    alert_rule_test:
      - {eval_time: 10m, alertname: CorralHitRateLow}
      - {eval_time: 10m, alertname: CorralHitRateDropped}
      - {eval_time: 10m, alertname: CorralOriginLoadSpike}
      - eval_time: 11m
        alertname: CorralHitRateDropped
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "The hit rate is 45% of reads below the last half hour's."}
      - eval_time: 11m
        alertname: CorralOriginLoadSpike
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "The origin gets 500 loads a second, over three times the last half hour's."}
      - {eval_time: 11m, alertname: CorralHitRateLow}
      - eval_time: 14m
        alertname: CorralHitRateLow
        exp_alerts:
          - exp_labels: {job: c, severity: warning}
            exp_annotations: {summary: "The hit rate is 50%."}

  - name: a flood that a filter turns away, and a trickle of misses
    interval: 30s
    input_series:
      - {series: 'corral_reads_total{job="c", instance="a", result="hit"}', values: '0+30x30'}
      - {series: 'corral_reads_total{job="c", instance="a", result="miss"}', values: '0+90x30'}
      - {series: 'corral_reads_total{job="c", instance="a", result="absent"}', values: '0+90000x30'}
    alert_rule_test:
      - {eval_time: 14m, alertname: CorralHitRateLow}

  - name: steady expiry on two nodes, and then a wave
    interval: 30s
    input_series:
      - {series: 'corral_keys_expired_total{job="c", instance="a"}', values: '0+6000x20 180000+6000x10'}
      - {series: 'corral_keys_expired_total{job="c", instance="b"}', values: '0+6000x20 180000+6000x10'}
      - {series: 'corral_keys{job="c", instance="a"}', values: '100000x31'}
      - {series: 'corral_keys{job="c", instance="b"}', values: '100000x31'}
    alert_rule_test:
      - {eval_time: 10m, alertname: CorralExpiryWave}
      - eval_time: 10m30s
        alertname: CorralExpiryWave
        exp_alerts:
          - exp_labels: {job: c, severity: warning}
            exp_annotations: {summary: "Over a tenth of the keys expired within a minute."}

  - name: callers queue behind loads
    interval: 30s
    input_series:
      - {series: 'corral_reads_total{job="c", instance="a", result="hit"}', values: '0+30000x20'}
      - {series: 'corral_lock_contentions_total{job="c", instance="a"}', values: '0+900x10 12000+3000x9'}
    alert_rule_test:
      - {eval_time: 5m, alertname: CorralLockContention}
      - eval_time: 8m
        alertname: CorralLockContention
        exp_alerts:
          - exp_labels: {job: c, severity: warning}
            exp_annotations: {summary: "100 reads a second have no value to serve, and wait for another caller's load."}

  - name: an incident comes and goes between two scrapes
    interval: 30s
    input_series:
      - {series: 'corral_incidents_total{job="c", instance="a", kind="breakdown"}', values: '0x4 1x10'}
      - {series: 'corral_incident_active{job="c", instance="a", kind="breakdown"}', values: '0x15'}
    alert_rule_test:
      - {eval_time: 2m, alertname: CorralIncident}
      - eval_time: 2m30s
        alertname: CorralIncident
        exp_alerts:
          - exp_labels: {job: c, severity: warning, kind: breakdown}
            exp_annotations: {summary: "Corral sees breakdown. DIAGNOSE names the keys and the cure."}
      - {eval_time: 5m, alertname: CorralIncident}

  - name: only a filter that cannot grow is full
    interval: 30s
    input_series:
      - {series: 'corral_filter_fill_ratio{job="c", instance="a", db="0", filter="ids"}', values: '0.5 0.95'}
      - {series: 'corral_filter_scalable{job="c", instance="a", db="0", filter="ids"}', values: '0 0'}
      - {series: 'corral_filter_fill_ratio{job="c", instance="a", db="0", filter="grows"}', values: '0.99 0.99'}
      - {series: 'corral_filter_scalable{job="c", instance="a", db="0", filter="grows"}', values: '1 1'}
    alert_rule_test:
      - {eval_time: 0m, alertname: CorralFilterFull}
      - eval_time: 30s
        alertname: CorralFilterFull
        exp_alerts:
          - exp_labels: {job: c, severity: warning, db: "0", filter: ids}
            exp_annotations: {summary: "Filter ids is 95% full, and cannot grow."}

  - name: a filter is missing, and then incomplete
    interval: 30s
    input_series:
      - {series: 'corral_filter_missing{job="c", instance="a", db="0", filter="ids"}', values: '1x12 0x20'}
      - {series: 'corral_filter_incomplete{job="c", instance="a", db="0", filter="ids"}', values: '_x13 1x20'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CorralFilterMissing}
      - eval_time: 6m
        alertname: CorralFilterMissing
        exp_alerts:
          - exp_labels: {job: c, severity: warning, db: "0", filter: ids}
            exp_annotations: {summary: "A guard names filter ids, which does not exist."}
      - {eval_time: 6m, alertname: CorralFilterIncomplete}
      - {eval_time: 12m, alertname: CorralFilterMissing}
      - eval_time: 12m
        alertname: CorralFilterIncomplete
        exp_alerts:
          - exp_labels: {job: c, severity: warning, db: "0", filter: ids}
            exp_annotations: {summary: "Filter ids lets everything through until it is loaded again."}

  - name: a breaker opens
    interval: 30s
    input_series:
      - {series: 'corral_guard_breaker_open{job="c", instance="a", db="0", prefix="p:"}', values: '0 1 1'}
    alert_rule_test:
      - {eval_time: 30s, alertname: CorralBreakerOpen}
      - eval_time: 1m
        alertname: CorralBreakerOpen
        exp_alerts:
          - exp_labels: {job: c, severity: critical, db: "0", prefix: "p:"}
            exp_annotations: {summary: "Loads under p: are failing, and only probes reach the origin."}

  - name: one node loses the leader, and then both
    interval: 30s
    input_series:
      - {series: 'corral_raft_has_leader{job="c", instance="a"}', values: '1 0x8'}
      - {series: 'corral_raft_has_leader{job="c", instance="b"}', values: '1x4 0x4'}
    alert_rule_test:
      - {eval_time: 2m, alertname: CorralNoLeader}
      - eval_time: 3m
        alertname: CorralNoLeader
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "The cluster has no leader, and takes no writes."}

  - name: no node answers
    interval: 30s
    input_series:
      - {series: 'corral_raft_has_leader{job="c", instance="a"}', values: '1 stale'}
      - {series: 'up{job="c", instance="a"}', values: '1 0x20'}
      - {series: 'up{job="other", instance="z"}', values: '0x21'}
    alert_rule_test:
      - eval_time: 10m
        alertname: CorralNoLeader
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations: {summary: "The cluster has no leader, and takes no writes."}

  - name: a node falls behind, catches up, and goes down
    interval: 30s
    input_series:
      - {series: 'corral_raft_member_lag_entries{job="c", instance="a", member="m", addr="b:6379"}', values: '5 5000x4 0x10'}
      - {series: 'corral_raft_member_up{job="c", instance="a", member="m", addr="b:6379"}', values: '1x9 0x6'}
    alert_rule_test:
      - {eval_time: 1m, alertname: CorralNodeLagging}
      - eval_time: 2m
        alertname: CorralNodeLagging
        exp_alerts:
          - exp_labels: {job: c, severity: warning, member: m, addr: "b:6379"}
            exp_annotations: {summary: "The node at b:6379 is behind or out of reach, so the cluster can bear one failure fewer."}
      - {eval_time: 4m, alertname: CorralNodeLagging}
      - eval_time: 7m
        alertname: CorralNodeLagging
        exp_alerts:
          - exp_labels: {job: c, severity: warning, member: m, addr: "b:6379"}
            exp_annotations: {summary: "The node at b:6379 is behind or out of reach, so the cluster can bear one failure fewer."}

  - name: a feed stops and catches up, while one node's figure is old
    interval: 30s
    input_series:
      - {series: 'corral_feed_lag_seconds{job="c", instance="a", db="0", feed="shop"}', values: '0x3 30+30x5 0x5'}
      - {series: 'corral_feed_lag_seconds{job="c", instance="b", db="0", feed="shop"}', values: '500+30x15'}
    alert_rule_test:
      - {eval_time: 2m, alertname: CorralFeedLagging}
      - eval_time: 4m
        alertname: CorralFeedLagging
        exp_alerts:
          - exp_labels: {job: c, severity: critical, db: "0", feed: shop}
            exp_annotations: {summary: "Feed shop is 2m 30s behind the database, so cached values may be old."}
      - {eval_time: 6m, alertname: CorralFeedLagging}
