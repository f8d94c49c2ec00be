# Faults from an ONAP VES collector, and alarms from an element manager with its own JSON.
# Check it with `streamd check-config configs/telecom-alarms.yaml`.

kafka:
  brokers: [127.0.0.1:9092]
  topics:
    # The stream is the alarm condition and its interface; the entity is the source.
    - name: unauthenticated.SEC_FAULT_OUTPUT
      format:
        type: ves
        exclude: ["test*"]

    # Records such as:
    #   {"element": {"id": "cell-17"},
    #    "alarms": [{"cause": "lossOfSignal", "at": 1767225600500, "severity": "major"}]}
    - name: ems-alarms
      format:
        type: json
        fields:
          each: [alarms]
          # Paths start at each alarm, or with $ at the record.
          name: [cause]
          time: at
          labels: [$.element.id]
          # With a severity, a repeated raise is a resend and not a new alarm.
          severity: severity
          cleared: [cleared]
        time_unit: ms
        entity_labels: [id]

  # Records that cannot be read are copied here, with the reason in their headers.
  dead_letter_topic: streamd-dead-letters

# Alarms keep their exact times; the tick only paces influence and alerts.
tick: 1s
# Element managers resend and reorder alarms after losing contact.
lateness: 10m
window:
  events: 500000
# Two columns of linked devices. With it, an alarm may explain those of its neighbours.
# topology: topology.csv
state_dir: state
