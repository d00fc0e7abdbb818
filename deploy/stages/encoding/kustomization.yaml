resources: [../../base/worker]
nameSuffix: -encoding
labels:
  - pairs: { app.kubernetes.io/component: encoding }
    includeSelectors: true
patches:
  - target: { kind: ScaledObject }
    patch: |
      - { op: add, path: /spec/triggers/0/metadata/queueName, value: '^findling\.encoding\..+$' }
