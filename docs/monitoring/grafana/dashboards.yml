apiVersion: 1
providers:
  - name: corral
    type: file
    options:
      path: /var/lib/grafana/dashboards
