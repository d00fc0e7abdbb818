apiVersion: v1
kind: Service
metadata:
  name: findling
spec:
  # Headless, so that a client sees every pod. Behind one address, gRPC would stick to one of them.
  clusterIP: None
  ports:
    - { name: grpc, port: 50051, appProtocol: grpc }
    - { name: http, port: 8080 }
