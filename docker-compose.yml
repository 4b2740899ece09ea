# export SUBBAND_TOKEN=$(openssl rand -hex 16), and then one of:
#   docker compose up                     a server and Postgres, on port 8080
#   docker compose up nvidia              the same data with the NVIDIA GPUs, on port 8081
#   docker compose up s3-api s3-worker    a cluster of its own on S3, on port 8082
name: subband

x-environment: &environment
  SUBBAND_TOKEN: ${SUBBAND_TOKEN:?set it to the token that clients will send}
  SUBBAND_DATABASE_URL: postgres://subband@postgres/subband
  PGPASSWORD: ${POSTGRES_PASSWORD:-subband}

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: subband
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-subband-secret}

x-s3-environment: &s3-environment
  <<: [*environment, *s3-keys]
  SUBBAND_DATABASE_URL: postgres://subband@s3-postgres/subband
  SUBBAND_BLOB_URL: s3://subband?endpoint=http://s3:8333

# The image has the health check.
x-server: &server
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  environment: *environment
  depends_on:
    postgres: {condition: service_healthy}

x-s3-server: &s3-server
  <<: *server
  profiles: [s3]
  environment: *s3-environment
  depends_on:
    s3-postgres: {condition: service_healthy}
    s3: {condition: service_healthy}

x-postgres: &postgres
  image: postgres:17
  restart: unless-stopped
  command: [postgres, -c, jit=off, -c, max_connections=200]
  environment:
    POSTGRES_USER: subband
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-subband}
  healthcheck:
    # Over TCP, since the first start runs a temporary server on the socket alone.
    test: [CMD, pg_isready, -h, 127.0.0.1, -U, subband]
    interval: 2s
    retries: 30

services:
  server:
    <<: *server
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]

  postgres:
    <<: *postgres
    volumes: ["postgres:/var/lib/postgresql/data"]

  nvidia:
    <<: *server
    profiles: [nvidia]
    runtime: nvidia # Without CDI, only NVIDIA's runtime mounts the Vulkan driver.
    command: [--require-gpu] # It exits with the reason, where it would otherwise look healthy on the CPU.
    ports: ["127.0.0.1:8081:8080"]
    volumes: ["data:/data"]
    environment:
      <<: *environment
      SUBBAND_BLOB_URL: file:///data/blobs # named, so that it may run beside `server`
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu, compute, graphics, utility]}

  s3-api:
    <<: *s3-server
    command: [--role, api]
    ports: ["127.0.0.1:8082:8080"]

  s3-worker:
    <<: *s3-server
    command: [--role, worker]
    deploy: {replicas: 3}

  s3-postgres:
    <<: *postgres
    profiles: [s3]
    volumes: ["s3-postgres:/var/lib/postgresql/data"]

  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [s3]
    restart: unless-stopped
    command: [server, -dir=/data, -s3, -master.telemetry=false, -master.volumeSizeLimitMB=1024, -volume.max=0]
    environment: *s3-keys
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 60

volumes:
  data:
  postgres:
  s3:
  s3-postgres:
