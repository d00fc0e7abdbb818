apiVersion: apps/v1
kind: Deployment
metadata:
  name: findling
spec:
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would arrive as FINDLING_ variables.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: findling
          image: findling
          args: [serve, $(PART), --host, 0.0.0.0, --port, "50051", --http-port, "8080"]
          env:
            - name: PART
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['app.kubernetes.io/component']" }
          envFrom:
            - configMapRef: { name: findling }
            - secretRef: { name: findling }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: http, containerPort: 8080 }
          # A restart would not mend a broker, and a gateway without one still takes jobs and catalogs.
          startupProbe: { grpc: { port: 50051, service: process }, periodSeconds: 2, failureThreshold: 90 }
          readinessProbe: { grpc: { port: 50051, service: process }, periodSeconds: 5, timeoutSeconds: 3 }
          livenessProbe: { grpc: { port: 50051, service: process }, periodSeconds: 20, timeoutSeconds: 10 }
          # No CPU limit: a scene's work comes in bursts, which throttling would only stretch.
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
