# For the nodes of docker-compose.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: corral
    basic_auth:
      username: default
      password_file: /secrets/password
    static_configs:
      - targets: [corral1:8379, corral2:8379, corral3:8379]
