# A whole stack on one machine, fed by a simulated service: docker compose up --build
name: streamd

services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      # Healthy once the topic exists.
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists --topic telemetry
      interval: 1m
      timeout: 30s
      start_period: 2m
      start_interval: 3s

  streamd:
    <<: &streamd
      build: {context: ../.., dockerfile: deploy/Dockerfile}
      restart: unless-stopped
      cap_drop: [ALL]
      depends_on:
        kafka: {condition: service_healthy}
    command: [run, --config, /etc/streamd/streamd.yaml]
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["./streamd.yaml:/etc/streamd/streamd.yaml:ro", "streamd:/var/lib/streamd"]
    stop_grace_period: 15s

  feed:
    <<: *streamd
    command: [simulate, service, --brokers, "kafka:19092", --topic, telemetry]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["../prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamd.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/datasources.yml:/etc/grafana/provisioning/datasources/streamd.yml:ro
      - ../grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/streamd.yml:ro
      - ../grafana/streamd.json:/etc/grafana/dashboards/streamd.json:ro

volumes:
  kafka:
  prometheus:
  streamd:
