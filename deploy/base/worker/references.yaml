# Tells kustomize that an autoscaler's target follows its Deployment's name.
nameReference:
  - kind: Deployment
    fieldSpecs:
      - { kind: ScaledObject, path: spec/scaleTargetRef/name }
