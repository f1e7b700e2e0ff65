# Three nodes on this machine: docker compose up
#
# Clients     127.0.0.1:6379, 6380, 6381   (from another container: corral1:6379, ...)
# Sentinel    127.0.0.1:26379, 26380, 26381, with the master name mymaster
# Live page   http://127.0.0.1:8379, 8380, 8381
# Password    docker compose exec corral1 cat /secrets/password
#
# With Prometheus and Grafana: docker compose --profile monitoring up
#
# Prometheus  http://127.0.0.1:9090
# Grafana     http://127.0.0.1:3000, as admin with the same password

x-node: &node
  build: .
  command: [serve]
  restart: unless-stopped
  depends_on:
    init:
      condition: service_completed_successfully
  healthcheck:
    test: [CMD, corral, cluster, status]
    interval: 5s
    timeout: 3s
    start_period: 60s

x-environment: &environment
  CORRAL_LISTEN: 0.0.0.0:6379
  CORRAL_PEER_LISTEN: 0.0.0.0:16379
  CORRAL_SENTINEL: 0.0.0.0:26379
  CORRAL_HTTP: 0.0.0.0:8379
  CORRAL_PEERS: corral1:16379,corral2:16379,corral3:16379
  CORRAL_DIR: /data
  CORRAL_SECRET_FILE: /secrets/secret
  CORRAL_PASSWORD_FILE: /secrets/password
  # The default is a share of the whole machine, which these three divide.
  CORRAL_MAXMEMORY: 512MiB
  # The node that subcommands call, the health check among them.
  CORRAL_ADDR: 127.0.0.1:6379

services:
  init:
    build: .
    entrypoint: [sh, -ec]
    command:
      - |
        umask 077
        cd /secrets
        for name in secret password; do
          if [ ! -s "$$name" ]; then
            od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > "$$name.new"
            mv "$$name.new" "$$name"
          fi
        done
        echo 'Read the password with: docker compose exec corral1 cat /secrets/password'
        echo 'The secret that the nodes share is beside it, in /secrets/secret'
    healthcheck:
      disable: true
    volumes:
      - secrets:/secrets

  corral1:
    <<: *node
    environment:
      <<: *environment
      CORRAL_ADVERTISE: 127.0.0.1:6379
      CORRAL_SENTINEL_ADVERTISE: 127.0.0.1:26379
      CORRAL_PEER_ADVERTISE: corral1:16379
    ports:
      - 127.0.0.1:6379:6379
      - 127.0.0.1:26379:26379
      - 127.0.0.1:8379:8379
    volumes:
      - data1:/data
      - secrets:/secrets:ro

  corral2:
    <<: *node
    environment:
      <<: *environment
      CORRAL_ADVERTISE: 127.0.0.1:6380
      CORRAL_SENTINEL_ADVERTISE: 127.0.0.1:26380
      CORRAL_PEER_ADVERTISE: corral2:16379
    ports:
      - 127.0.0.1:6380:6379
      - 127.0.0.1:26380:26379
      - 127.0.0.1:8380:8379
    volumes:
      - data2:/data
      - secrets:/secrets:ro

  corral3:
    <<: *node
    environment:
      <<: *environment
      CORRAL_ADVERTISE: 127.0.0.1:6381
      CORRAL_SENTINEL_ADVERTISE: 127.0.0.1:26381
      CORRAL_PEER_ADVERTISE: corral3:16379
    ports:
      - 127.0.0.1:6381:6379
      - 127.0.0.1:26381:26379
      - 127.0.0.1:8381:8379
    volumes:
      - data3:/data
      - secrets:/secrets:ro

  # Both run as Corral's user, who alone can read the password.
  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v2.42.0
    user: "10001:65534"
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus/data]
    depends_on: [corral1, corral2, corral3]
    ports:
      - 127.0.0.1:9090:9090
    tmpfs:
      - /prometheus/data:mode=1777
    volumes:
      - ./docs/monitoring:/etc/prometheus:ro
      - secrets:/secrets:ro

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:11.6.0
    user: "10001:0"
    depends_on: [prometheus]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/corral.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./docs/monitoring/grafana/datasources.yml:/etc/grafana/provisioning/datasources/corral.yml:ro
      - ./docs/monitoring/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/corral.yml:ro
      - ./docs/monitoring/grafana/corral.json:/var/lib/grafana/dashboards/corral.json:ro
      - secrets:/secrets:ro

volumes:
  secrets:
  data1:
  data2:
  data3:
