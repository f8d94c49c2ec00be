# Host metrics from Telegraf, and service metrics from an OpenTelemetry Collector.
# Check it with `streamd check-config configs/host-telemetry.yaml`.

kafka:
  brokers: [127.0.0.1:9092]
  topics:
    # Telegraf's Kafka output writes Influx line protocol unless told otherwise.
    - name: telegraf
      format:
        type: influx
        # Hosts are copies of one system, so their evidence is pooled. To find links between
        # hosts with different roles, use [] here: the host then joins each stream's name.
        entity_labels: [host]
        # These tags never tell two series of one host apart.
        drop_labels: [fstype, mode]
        # A pattern matches a whole name, or the part before its labels.
        include: ["cpu.*{cpu=cpu-total}", mem.used_percent, "diskio.*", "net.*", system.load1]
        exclude: ["*{interface=lo}", "*{name=loop*}"]

    # Every topic that fits the pattern, including those created later.
    - pattern: otlp_metrics(\..+)?
      format:
        type: otlp
        # Services of one host join that host's evidence.
        entity_labels: [host.name]
        # Any other attribute stays out of names. The log says so if that merges series.
        name_labels: [service.name, http.route]

  # For a cluster with TLS and SCRAM. Without password_file, set STREAMD_KAFKA__SASL__PASSWORD.
  # tls: {ca_file: /etc/streamd/ca.pem}
  # sasl: {mechanism: SCRAM-SHA-512, username: streamd, password_file: /run/secrets/kafka}

# The interval at which the agents sample.
tick: 10s
# Agents flush in batches, and retry after an outage.
lateness: 2m
state_dir: state
