# Three replicas share many networks, one for each record key. The secret is that of ../single.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../single, volume.yaml]
replicas:
  - {name: streamd, count: 3}
patches:
  - target: {kind: StatefulSet, name: streamd}
    patch: |
      - {op: remove, path: /spec/volumeClaimTemplates}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: state, persistentVolumeClaim: {claimName: streamd-state}}
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - {name: STREAMD_SCALE__BY_KEY, value: "true"}
          - {name: STREAMD_SCALE__REPLICAS, value: "true"}
