// The state of the feed and its streams, and why a graph is empty.

const STATUSES = {
  ready: { tone: "good", meaning: "" },
  learning: { tone: "accent", meaning: "Too few events so far to take part." },
  constant: { tone: "muted", meaning: "A value that never changes explains nothing." },
  unbounded_alphabet: { tone: "warn", meaning: "Nearly every value is new, like an identifier." },
  silent: { tone: "muted", meaning: "No recent events. The evidence in the window still counts." },
};

const statusTag = (status) => tag(STATUSES[status]?.tone ?? "muted", words(status));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const rejections = ({ rejected }) =>
  Object.entries(rejected).sort(([, a], [, b]) => b.count - a.count);

function statusCounts({ streams }) {
  const counts = Object.keys(STATUSES).map((name) => [
    name,
    streams.filter((one) => one.status === name).length,
  ]);
  return counts.filter(([, number]) => number);
}

function whyEmpty(status) {
  const [worst] = rejections(status);
  const refused =
    worst &&
    `${plural(worst[1].count, "event")} rejected as ${words(worst[0])}: ${worst[1].example}`;
  const usable = status.streams.filter((one) => ["ready", "silent"].includes(one.status)).length;
  const tally = statusCounts(status)
    .map(([name, number]) => `${count(number)} ${words(name)}`)
    .join(", ");
  if (!status.accepted && worst) return ["Every event was rejected", refused];
  if (!status.accepted)
    return [
      "No events yet",
      status.process.obstacles.join(" ") || "Nothing has arrived on the feed.",
    ];
  if (!status.refreshes && !status.streams.length) {
    return [
      "Learning",
      `${plural(status.accepted, "event")} read. The first inference is still to come.`,
      refused,
    ];
  }
  if (usable < 2)
    return [
      "Too few streams are ready",
      `An edge needs two. Streams: ${tally || "none"}.`,
      refused,
    ];
  return [
    "No edges",
    `No stream helps to predict another beyond chance. Streams: ${tally}.`,
    refused,
  ];
}

function feedFacts(status) {
  const { process } = status;
  const troubles = Object.entries(process.incidents).filter(([, times]) => times);
  const refused = rejections(status);
  return [
    facts(
      ["Accepted", count(status.accepted), "events"],
      ["Rejected", count(sum(refused.map(([, one]) => one.count))), "events"],
      ...(saved
        ? []
        : [
            ["Consumer lag", count(sum(Object.values(process.lag))), "records"],
            ["Last inference", duration(status.refresh_seconds), `of ${count(status.refreshes)}`],
          ]),
    ),
    [...process.faults, ...process.obstacles].map((sentence) =>
      h("p.card", { tone: "warn" }, sentence),
    ),
    process.checkpointed_at && note(`Last checkpoint at ${clock(process.checkpointed_at)}.`),
    refused.length > 0 && [
      h("h3", "Rejections"),
      table(["Reason", "Events"], refused, ([reason, one]) => [
        [words(reason), note(one.example)],
        count(one.count),
      ]),
    ],
    troubles.length > 0 && [
      h("h3", "Troubles"),
      table(["Kind", "Times"], troubles, ([kind, times]) => [words(kind), count(times)]),
    ],
    h("h3", "Streams"),
    statusCounts(status).map(([name, number]) =>
      note(`${count(number)} `, statusTag(name), " ", STATUSES[name].meaning),
    ),
  ];
}

function statusPanel() {
  const feed = h("div");
  const list = filtered("Filter streams", ({ status }, text) => {
    const streams = status.streams
      .filter((one) => contains(`${one.name} ${one.kind} ${words(one.status)}`, text))
      .sort((a, b) => (a.status === "ready") - (b.status === "ready"));
    return table(["Stream", "Kind", "Events", "Status"], streams, (one) => [
      streamLink(one.name),
      one.kind,
      count(one.events),
      statusTag(one.status),
    ]);
  });
  function update(data) {
    fill(feed, feedFacts(data.status));
    list.update(data);
  }
  return { element: h("div", feed, list.element), update };
}
