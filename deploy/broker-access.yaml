# How KEDA reaches RabbitMQ's management API.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: findling-broker
spec:
  secretTargetRef:
    - { parameter: host, name: findling-autoscaler, key: RABBITMQ_API }
