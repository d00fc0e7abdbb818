apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: findling
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: findling }
