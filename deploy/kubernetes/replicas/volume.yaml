# A network's next owner resumes from the checkpoint here, so every replica mounts this volume.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: streamd-state
  labels: {app.kubernetes.io/name: streamd}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 32Gi}
