// Panels for the edges, one pair and one stream.
// A panel is {element, update(data)}: it is built once for a place, and updated at each poll.

function edgeTable(edges, heading, nameOf) {
  const strongest = [...edges].sort((a, b) => b.bits - a.bits);
  return table([heading, "Lag", "Bits", ""], strongest, (edge) => [
    link({ source: edge.source, target: edge.target }, nameOf(edge)),
    duration(edge.lag_seconds),
    figure(edge.bits),
    bar(edge.bits / strongest[0].bits),
  ]);
}

/** A list under a filter box. `render(data, text)` gives the list. */
function filtered(placeholder, render) {
  const list = h("div");
  let data;
  const update = (latest) => fill(list, render((data = latest), input.value));
  const input = h("input", {
    type: "search",
    placeholder,
    ariaLabel: placeholder,
    oninput: () => update(data),
  });
  return { element: h("div", input, list), update };
}

function whyForm(source = "") {
  const [from, to] = [
    ["Source", source],
    ["Target", ""],
  ].map(([placeholder, value]) => {
    const input = h("input", { placeholder, ariaLabel: placeholder, value, required: true });
    input.setAttribute("list", "names");
    return input;
  });
  const onsubmit = (event) => {
    event.preventDefault();
    go({ source: from.value, target: to.value });
  };
  return [
    h("h3", "Why is a pair not an edge?"),
    h("form.row", { onsubmit }, from, "→", to, h("button", "Explain")),
  ];
}

function edgesPanel() {
  const list = filtered("Filter edges", ({ network }, text) => {
    const name = ({ source, target }) => `${source} → ${target}`;
    const edges = network.edges.filter((edge) => contains(name(edge), text));
    const coupled = network.graph.coupled.filter(({ streams }) =>
      contains(streams.join(" "), text),
    );
    return [
      edges.length ? edgeTable(edges, "Edge", name) : note("No edges."),
      couplingTable(coupled),
    ];
  });
  return { element: h("div", list.element, whyForm()), update: list.update };
}

function couplingTable(coupled) {
  const cells = ({ streams: [one, other], bits, weak_cause_hint: hint }) => [
    [
      streamLink(one),
      " ↔ ",
      streamLink(other),
      hint && note(`Weak hint that ${hint} is the cause`),
    ],
    figure(bits),
  ];
  return (
    coupled.length > 0 && [
      h("h3", "Coupled"),
      note("These move together inside one tick, where time gives no direction."),
      table(["Streams", "Bits"], coupled, cells),
    ]
  );
}

function edgeFacts(edge) {
  const { hawkes } = edge;
  return [
    facts(
      ["Lag", duration(edge.lag_seconds)],
      ["Strength", figure(edge.bits), "bits a tick"],
      ["Dependence γ", figure(edge.gamma), edge.gamma_interval.map(figure).join(" to ")],
      ["Evidence", edge.q_value < 1e-99 ? "< 1e-99" : figure(edge.q_value), "q-value"],
    ),
    edge.required && note("The settings require this edge."),
    hawkes &&
      note(
        `Each ${edge.source} sets off ${figure(hawkes.triggered)} of ${edge.target} ` +
          `(${hawkes.interval.map(figure).join(" to ")}), ${percent(hawkes.neighbour_share)} on linked entities.`,
      ),
  ];
}

function verdict({ sentence, others, p_value: p, bits }) {
  const figures = present([
    bits != null && `${figure(bits)} bits a tick`,
    p != null && `p-value ${figure(p)}`,
  ]);
  return h(
    "div.card",
    h("p", h("b", "Not an edge. "), sentence),
    figures.length > 0 && note(figures.join(", ")),
    others.length > 0 && h("p.row", others.map(streamLink)),
  );
}

function influenceSection(pair) {
  const [plot, caption] = [h("div.chart"), note()];
  let chart;
  async function load() {
    const [recent] = await read("influence", pair).then(
      (body) => body.influence,
      () => [],
    );
    plot.hidden = !recent?.time.length;
    if (plot.hidden)
      return fill(caption, "No timeline yet. Edges and watched pairs get one as ticks close.");
    fill(caption, "Bits at each tick. Drag across a period to rank its suspects.");
    if (plot.isConnected) (chart ??= timeline(plot)).setData([recent.time, recent.bits]);
  }
  return { element: [h("h3", "Influence"), caption, plot], load, close: () => chart?.destroy() };
}

function pairPanel({ source, target }) {
  const pair = { source, target };
  const [summary, more] = [h("div"), h("div")];
  const influence = influenceSection(pair);
  const why = remote(verdict);
  const model = remote((body) => [
    automaton(body, source, target),
    !saved &&
      note(
        h(
          "a",
          { href: apiUrl("model", { ...pair, format: "dot" }), download: "model.dot" },
          "Save as DOT",
        ),
      ),
  ]);
  let refreshes;
  function update({ network, alerts, status }) {
    const edge = network.edges.find((one) => pairKey(one) === pairKey(pair));
    const firing = alerts.filter((one) => pairKey(one) === pairKey(pair));
    fill(
      summary,
      edge && edgeFacts(edge),
      firing.map(alertCard),
      firing.length > 0 &&
        note("Alerts judge the latest ticks. Edges judge the whole window, and follow later."),
    );
    influence.load();
    if (refreshes === status.refreshes) return;
    refreshes = status.refreshes;
    why.element.hidden = Boolean(edge);
    more.hidden = !edge;
    if (edge) model.load("model", pair);
    else why.load("why", pair);
  }
  more.append(h("h3", "Automaton"), model.element);
  const element = h(
    "div",
    h("p.back", link({}, "← All edges")),
    h("h2", streamLink(source), " → ", streamLink(target)),
    summary,
    why.element,
    influence.element,
    more,
    note(link({ source: target, target: source }, "And the other way round?")),
  );
  return { element, update, close: influence.close };
}

function forecastOf(name, { forecasts }) {
  const forecast = forecasts.find((one) => one.stream === name);
  if (!forecast) return note("No forecast yet.");
  const symbols = Object.keys(forecast.probabilities);
  return [
    distribution(forecast.probabilities, symbols),
    symbolLegend(symbols),
    note(
      `The last symbol was ${figure(forecast.surprise_bits)} bits of surprise. ` +
        `Its causes save ${figure(forecast.skill_bits)} bits a tick over its own past.`,
    ),
  ];
}

function streamPanel({ stream: name }) {
  const body = h("div");
  const forecast = remote((document) => forecastOf(name, document));
  function update({ network, status }) {
    const stream = status.streams.find((one) => one.name === name);
    const side = (heading, end, other) => {
      const edges = network.edges.filter((edge) => edge[end] === name);
      return [
        h("h3", heading),
        edges.length ? edgeTable(edges, "Stream", (edge) => edge[other]) : note("None found."),
      ];
    };
    fill(
      body,
      !stream
        ? note("There is no such stream in this network.")
        : [
            h("p.row", dot(stream.kind, stream.kind), statusTag(stream.status)),
            note(
              `${plural(stream.events, "event")}, the last at ${clock(stream.last_time)}. `,
              STATUSES[stream.status]?.meaning,
            ),
            note(link({ stream: name, focus: name }, "Show only its neighbourhood")),
            side("Driven by", "target", "source"),
            side("Drives", "source", "target"),
            couplingTable(network.graph.coupled.filter(({ streams }) => streams.includes(name))),
          ],
    );
    forecast.load("forecasts");
  }
  const element = h(
    "div",
    h("p.back", link({}, "← All edges")),
    h("h2", name),
    body,
    h("h3", "Next symbol"),
    forecast.element,
    whyForm(name),
  );
  return { element, update };
}
