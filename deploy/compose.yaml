# A server with Prometheus and Grafana, all published on loopback alone:
#
#   docker compose -f deploy/compose.yaml up --build
name: litefit

services:
  litefit:
    image: litefit
    build: ..
    command: [--insecure, --memory-budget=4GiB]
    ports: ["127.0.0.1:50051:50051"]
    # The budget, and room for the process and for what queued clients send early.
    mem_limit: 5g
    # Longer than --drain-timeout.
    stop_grace_period: 70s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/litefit/dashboard.json
    volumes:
      - ./grafana/dashboard.json:/etc/litefit/dashboard.json:ro
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/litefit.yml:ro
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  prometheus:
