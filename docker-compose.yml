# The whole backend on one host. docs/deployment.md has the details.
#
#     make .env                                      # a random token and passwords
#     docker compose up --detach --scale matching=4
name: findling

x-common: &common
  FINDLING_TOKEN: ${FINDLING_TOKEN:?run `make .env` first}
  FINDLING_BROKER: amqp://findling:${RABBITMQ_PASSWORD:?run `make .env` first}@rabbitmq:5672/%2F
  FINDLING_BLOBS: s3://findling
  AWS_ENDPOINT: http://s3:8333
  AWS_ALLOW_HTTP: "true"
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: findling
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?run `make .env` first}

x-server: &server
  image: findling
  pull_policy: never
  environment: *common
  networks: [backend]
  init: true
  restart: unless-stopped
  stop_grace_period: 330s # A worker finishes its task, which may take 300 s.
  healthcheck:
    test: [CMD, findling, health, "127.0.0.1:50051"]
    interval: 30s
    start_period: 60s
  depends_on: &needs
    rabbitmq: { condition: service_healthy }
    bucket: { condition: service_completed_successfully }

services:
  gateway:
    <<: *server
    build: .
    command: serve gateway --host 0.0.0.0 --port 50051 --http-port 8080
    environment:
      <<: *common
      FINDLING_DATABASE: postgresql+psycopg://findling:${POSTGRES_PASSWORD:?run `make .env` first}@postgres:5432/findling
    networks: [backend, public]
    ports:
      - ${FINDLING_BIND:-127.0.0.1}:50051:50051
      - ${FINDLING_BIND:-127.0.0.1}:8080:8080 # The console, the HTTP API and metrics.
    depends_on:
      <<: *needs
      postgres: { condition: service_healthy }

  encoding:
    <<: *server
    command: serve encoding --host 0.0.0.0 --port 50051 --http-port 8080

  matching:
    <<: *server
    command: serve matching --host 0.0.0.0 --port 50051 --http-port 8080

  segmentation:
    <<: *server
    command: serve segmentation --host 0.0.0.0 --port 50051 --http-port 8080

  grouping:
    <<: *server
    command: serve grouping --host 0.0.0.0 --port 50051 --http-port 8080

  verification:
    <<: *server
    command: serve verification --host 0.0.0.0 --port 50051 --http-port 8080

  calibration:
    <<: *server
    command: serve calibration --host 0.0.0.0 --port 50051 --http-port 8080

  rabbitmq:
    image: rabbitmq:4.2
    hostname: rabbitmq # Its data is filed under its host's name.
    user: rabbitmq # A health check run as root could take the node's cookie file from it.
    environment:
      RABBITMQ_DEFAULT_USER: findling
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run `make .env` first}
    volumes: [rabbitmq:/var/lib/rabbitmq]
    networks: [backend]
    restart: unless-stopped
    healthcheck:
      test: [CMD, rabbitmq-diagnostics, --quiet, check_port_connectivity]
      interval: 15s
      start_period: 60s

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: findling
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run `make .env` first}
    volumes: [postgres:/var/lib/postgresql]
    networks: [backend]
    restart: unless-stopped
    healthcheck:
      # Over TCP, which it keeps closed until its first setup is done.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=findling]
      interval: 5s
      start_period: 60s

  s3:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    # Only its S3 API asks for a key, so the others stay on loopback.
    command: server -dir=/data -ip=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: findling
      AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?run `make .env` first}
    volumes: [s3:/data]
    networks: [backend]
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

  bucket:
    image: *seaweedfs
    entrypoint: [sh, -c, echo s3.bucket.create -name findling | weed shell -master=127.0.0.1:9333]
    network_mode: service:s3
    depends_on:
      s3: { condition: service_healthy }

networks:
  backend: { internal: true }
  public:

volumes:
  rabbitmq:
  postgres:
  s3:
