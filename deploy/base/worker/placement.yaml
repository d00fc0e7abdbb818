apiVersion: apps/v1
kind: Deployment
metadata:
  name: findling
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 330 # A worker finishes its task, which may take 300 s.
      # Workers hold no state, so they can have a pool of cheap nodes that come and go.
      tolerations:
        - { key: findling/pool, value: workers, effect: NoSchedule }
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - { key: findling/pool, operator: In, values: [workers] }
