# Findling on Kubernetes with KEDA. docs/deployment.md says what it needs from you.
namespace: findling

images:
  - name: findling
    newName: registry.example.com/findling
    newTag: 0.3.0

configMapGenerator:
  - name: findling
    literals:
      - FINDLING_BLOBS=s3://findling
      - AWS_REGION=us-east-1
      # Scenes with the workers at once. Queues grow no longer than this, so it must exceed
      # an autoscaler's target times its most replicas.
      - FINDLING_WINDOW=512

resources:
  - broker-access.yaml
  - gateway
  - stages/encoding
  - stages/matching
  - stages/segmentation
  - stages/grouping
  - stages/verification
  - stages/calibration
