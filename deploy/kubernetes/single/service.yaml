apiVersion: v1
kind: Service
metadata:
  name: streamd
  labels: {app.kubernetes.io/name: streamd}
spec:
  clusterIP: None
  # The metrics and the page of a daemon that is not ready say why.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: streamd}
  ports:
    - {name: http, port: 9464, targetPort: http}
