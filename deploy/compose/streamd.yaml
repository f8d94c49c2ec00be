kafka:
  brokers: [kafka:19092]
  topics: [telemetry]
tick: 1s
http:
  # Compose publishes the port on loopback only.
  open: true
  public_url: http://localhost:9464
