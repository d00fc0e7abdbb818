# What the gateway and the stages have in common.
resources:
  - deployment.yaml
  - service.yaml

labels:
  - pairs: { app.kubernetes.io/name: findling }
    includeSelectors: true
