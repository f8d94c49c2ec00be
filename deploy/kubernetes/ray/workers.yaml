apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamd-worker
  labels: {app.kubernetes.io/name: streamd-worker}
spec:
  replicas: 4
  selector:
    matchLabels: {app.kubernetes.io/name: streamd-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamd-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ray
          image: streamd
          command: [ray, start, --block, --address, "streamd-0.streamd:6379", --num-cpus, "2"]
          env:
            - {name: RAY_AUTH_MODE, value: token}
            - name: RAY_AUTH_TOKEN
              valueFrom: {secretKeyRef: {name: streamd-ray, key: token}}
            - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
            - {name: OPENBLAS_NUM_THREADS, value: "1"}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {memory: 8Gi}
---
# Whoever reaches Ray's ports can run code, so only these pods may. The page stays reachable.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: streamd-ray
spec:
  podSelector: &cluster
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [streamd, streamd-worker]}
  ingress:
    - from: [{podSelector: *cluster}]
    - ports: [{port: 9464}]
