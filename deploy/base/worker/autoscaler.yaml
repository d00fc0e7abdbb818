apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: findling
spec:
  scaleTargetRef:
    name: findling
  minReplicaCount: 1 # An interactive scene cannot wait for a pod to start.
  maxReplicaCount: 32
  triggers:
    - type: rabbitmq
      authenticationRef:
        name: findling-broker
      metadata:
        # Each stage adds its queueName: a pattern, since names hold a version and a lane.
        protocol: http
        useRegex: "true"
        operation: sum
        mode: QueueLength
        value: "8"
