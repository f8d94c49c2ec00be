route:
  receiver: on-call
  # The alerts of one disturbance share a group, and so make one notification.
  group_by: [job, network, group]
  group_wait: 30s
  group_interval: 5m
receivers:
  # Add your pager or chat here. Until then, alerts show only on Alertmanager's own page.
  - name: on-call
