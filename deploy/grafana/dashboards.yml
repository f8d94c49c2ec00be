apiVersion: 1
providers:
  - name: streamd
    type: file
    options: {path: /etc/grafana/dashboards}
