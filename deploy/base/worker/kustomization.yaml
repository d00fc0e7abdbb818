# What the stages have in common.
resources:
  - ../server
  - autoscaler.yaml

patches:
  - path: placement.yaml

configurations:
  - references.yaml
