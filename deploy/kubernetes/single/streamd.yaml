kafka:
  brokers: [kafka:9092]
  topics: [telemetry]
tick: 10s
limits:
  memory: 2GiB
http:
  token_file: /run/secrets/streamd/token
