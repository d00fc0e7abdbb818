resources: [../../base/worker]
nameSuffix: -calibration
labels:
  - pairs: { app.kubernetes.io/component: calibration }
    includeSelectors: true
patches:
  - target: { kind: ScaledObject }
    patch: |
      - { op: add, path: /spec/triggers/0/metadata/queueName, value: '^findling\.calibration\..+$' }
  - target: { kind: Deployment }
    patch: | # It runs all stages, with all their models.
      - { op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 1Gi }
      - { op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 6Gi }
