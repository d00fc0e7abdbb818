resources: [../../base/worker]
nameSuffix: -grouping
labels:
  - pairs: { app.kubernetes.io/component: grouping }
    includeSelectors: true
patches:
  - target: { kind: ScaledObject }
    patch: |
      - { op: add, path: /spec/triggers/0/metadata/queueName, value: '^findling\.grouping\..+$' }
