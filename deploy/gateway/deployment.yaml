apiVersion: apps/v1
kind: Deployment
metadata:
  name: findling
spec:
  replicas: 2
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: findling }
      containers:
        - name: findling
          env:
            - name: FINDLING_DATABASE
              valueFrom:
                secretKeyRef: { name: findling-database, key: FINDLING_DATABASE }
          # It compiles the catalogs' models.
          resources:
            requests: { memory: 1Gi }
            limits: { memory: 4Gi }
