// Panels for an incident: what changed, where it began, and which alarms belong together.

function alertCard(alert) {
  const tone = ALERT_TONES[alert.kind];
  return h(
    "div.card",
    { tone },
    h("p.row", tag(tone, words(alert.kind)), h("span.note", clock(alert.since))),
    h("p", alert.summary),
    note(alert.evidence),
    place().tab === "alerts" &&
      alert.kind !== "blind" &&
      h(
        "p.row",
        link({ source: alert.source, target: alert.target }, "See the pair"),
        link({ tab: "suspects", since: alert.since }, "Suspects since then"),
      ),
  );
}

function alertsPanel() {
  const element = h("div");
  function update({ alerts }) {
    const groups = [...new Set(alerts.map((alert) => alert.group))].slice(0, MOST_ROWS);
    const cards = (group) => {
      const members = alerts.filter((alert) => alert.group === group);
      return [
        h("h3", `One disturbance, ${plural(members.length, "alert")}`),
        members.slice(0, MOST_ROWS).map(alertCard),
      ];
    };
    fill(element, groups.length ? groups.map(cards) : note("No alert is firing."));
  }
  return { element, update };
}

function suspectCards({ suspects }) {
  const card = ({ stream, score, reason, path }, rank) =>
    h(
      "div.card",
      { tone: rank ? "line" : "accent" },
      h(
        "p.row",
        h("b", `${rank + 1}. `, streamLink(stream)),
        h("span", `${figure(score)} `, bar(score / suspects[0].score)),
      ),
      h("p", reason),
      path.length > 1 && note(path.map((name, step) => [step > 0 && " → ", streamLink(name)])),
    );
  const calm = suspects.every((suspect) => suspect.moved < 1);
  return [
    calm && note("No stream moved by more than its usual spread."),
    suspects.slice(0, 20).map(card),
  ];
}

/** The period is `since` and `until`, or else the last `ticks` ticks. */
function suspectsPanel({ since, until, ticks = "100" }) {
  const presets = h("p.row");
  const [from, to] = [since, until].map((time) =>
    h("input", { type: "datetime-local", step: 1, value: isoTime(time) }),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    const seconds = (input) => (input.value ? input.valueAsNumber / 1000 : null);
    go({ tab: "suspects", since: seconds(from), until: seconds(to) });
  };
  const form = h(
    "form.period",
    { onsubmit, hidden: Boolean(saved) },
    h("label", "From (UTC)", from),
    h("label", "Until", to),
    h("button", "Rank this period"),
  );
  const ranking = remote(suspectCards);
  let refreshes;
  function update({ network: { graph }, status }) {
    const preset = (size) =>
      h(
        "button",
        {
          ariaPressed: String(since == null && size === ticks),
          onclick: () => go({ tab: "suspects", ticks: size }),
        },
        `Last ${duration(size * graph.tick_seconds)}`,
      );
    fill(presets, ["30", "100", "300", "1000"].map(preset));
    if (refreshes === status.refreshes) return;
    refreshes = status.refreshes;
    const start = since ?? graph.time - ticks * graph.tick_seconds;
    from.value ||= isoTime(start);
    ranking.load("suspects", { since: start, until });
  }
  const element = h(
    "div",
    note("Where did a disturbance in this period begin?"),
    presets,
    form,
    ranking.element,
  );
  return { element, update };
}

function incidentCards({ incidents }) {
  const card = ({ start, end, size, root, streams, entities }) =>
    h(
      "div.card",
      { tone: "occurrence" },
      h(
        "p.row",
        h("b", `${plural(size, "alarm")} in ${duration(end - start)}`),
        h("span.note", clock(start)),
      ),
      h(
        "p",
        "Probable root: ",
        streamLink(root.stream),
        root.entity && ` on ${root.entity}`,
        ` (${percent(root.probability)})`,
      ),
      note(
        Object.entries(streams)
          .map(([name, times]) => `${name} × ${times}`)
          .join(", "),
        entities > 1 && `, on ${count(entities)} entities`,
      ),
    );
  return incidents.length
    ? incidents.map(card)
    : note("No incidents. They are groups of alarms that set each other off.");
}

function incidentsPanel() {
  const list = remote(incidentCards);
  let refreshes;
  function update({ status }) {
    if (refreshes !== status.refreshes) list.load("incidents");
    refreshes = status.refreshes;
  }
  return { element: list.element, update };
}
