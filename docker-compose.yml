# Three nodes on this machine: docker compose up
#
# Clients     127.0.0.1:6379, 6380, 6381   (from another container: corral1:6379, ...)
# Sentinel    127.0.0.1:26379, 26380, 26381, with the master name mymaster
# Live page   http://127.0.0.1:8379, 8380, 8381
# Password    docker compose exec corral1 cat /secrets/password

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

volumes:
  secrets:
  data1:
  data2:
  data3:
