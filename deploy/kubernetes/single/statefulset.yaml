apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: streamd
  labels: {app.kubernetes.io/name: streamd}
spec:
  # One process must read every partition of a network.
  replicas: 1
  serviceName: streamd
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: streamd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamd}
    spec:
      automountServiceAccountToken: false
      # These would arrive as STREAMD_* variables, which streamd reads as settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # numba reads its cache only from a folder that it can write to.
        - name: copy-kernels
          image: streamd
          command: [cp, -R, /var/cache/streamd/., /kernels]
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kernels, mountPath: /kernels}
      containers:
        - name: streamd
          image: streamd
          args: [run, --config, /etc/streamd/streamd.yaml]
          securityContext: *confined
          ports:
            - {name: http, containerPort: 9464}
          resources:
            requests: {cpu: "1", memory: 2560Mi}
            limits: {memory: 2560Mi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          volumeMounts:
            - {name: state, mountPath: /var/lib/streamd}
            - {name: kernels, mountPath: /var/cache/streamd}
            - {name: scratch, mountPath: /tmp}
            - {name: settings, mountPath: /etc/streamd, readOnly: true}
            - {name: token, mountPath: /run/secrets/streamd, readOnly: true}
      volumes:
        - {name: kernels, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
        - {name: settings, configMap: {name: streamd}}
        - {name: token, secret: {secretName: streamd}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 8Gi}
