# DLOS over PostgreSQL on one machine. See docs/deploy.md.
name: dlos

services:
  dlos:
    image: dlos:0.1.0
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    # A public registry's image of this name would be a stranger's.
    pull_policy: never
    environment:
      DLOS_CONFIG: /etc/dlos/config.toml
      DLOS_DATABASE: postgresql://dlos@postgres/dlos
      PGPASSWORD: ${POSTGRES_PASSWORD:?there is no default password, so set one in .env}
    env_file:
      - path: llm.env
        required: false
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
    networks: [default, database]
    volumes:
      - ./dlos:/etc/dlos:ro
      - data:/var/lib/dlos
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    # Longer than drain_seconds.
    stop_grace_period: 35s
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: dlos
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?there is no default password, so set one in .env}
    networks: [database]
    volumes:
      - postgres:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets the database up listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=dlos]
      interval: 5s
      retries: 24
    restart: unless-stopped

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/dlos/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

networks:
  database:
    internal: true

volumes:
  data:
  postgres:
  prometheus:
