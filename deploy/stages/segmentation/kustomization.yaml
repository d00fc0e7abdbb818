resources: [../../base/worker]
nameSuffix: -segmentation
labels:
  - pairs: { app.kubernetes.io/component: segmentation }
    includeSelectors: true
patches:
  - target: { kind: ScaledObject }
    patch: |
      - { op: add, path: /spec/triggers/0/metadata/queueName, value: '^findling\.segmentation\..+$' }
