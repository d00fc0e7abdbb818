resources: [../../base/worker]
nameSuffix: -matching
labels:
  - pairs: { app.kubernetes.io/component: matching }
    includeSelectors: true
patches:
  - target: { kind: ScaledObject }
    patch: |
      - { op: add, path: /spec/triggers/0/metadata/queueName, value: '^findling\.matching\..+$' }
  - target: { kind: Deployment }
    patch: | # It holds large models.
      - { op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 1Gi }
      - { op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 4Gi }
