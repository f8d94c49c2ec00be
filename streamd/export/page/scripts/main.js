// The frame of the page, and the loop that keeps it current.

const POLL_MS = 2000;
const TABS = {
  edges: edgesPanel,
  alerts: alertsPanel,
  suspects: suspectsPanel,
  incidents: incidentsPanel,
  status: statusPanel,
};

let data;
let panel;

function openPanel() {
  const here = place();
  const pair = here.source != null && here.target != null;
  const detail = pair ? pairPanel : here.stream != null ? streamPanel : edgesPanel;
  panel?.close?.();
  panel = (Object.hasOwn(TABS, here.tab) ? TABS[here.tab] : detail)(here);
  byId("panel").replaceChildren(panel.element);
  byId("panel").scrollTop = 0;
}

function showFrame({ networks, network, status, alerts }) {
  const here = place();
  const option = ({ name, alerts: firing }) =>
    h(
      "option",
      { value: name, defaultSelected: name === here.network },
      name,
      firing > 0 && ` (${plural(firing, "alert")})`,
    );
  const total = (number, noun) =>
    h("span", h("b", count(number)), ` ${noun}${number === 1 ? "" : "s"}`);
  const tab = (name) =>
    h(
      "a",
      {
        href: fragment(name === "edges" ? {} : { tab: name }),
        ariaCurrent: name === (here.tab ?? "edges") ? "page" : null,
      },
      name[0].toUpperCase() + name.slice(1),
      name === "alerts" && alerts.length > 0 && [" ", tag("bad", count(alerts.length))],
    );
  const blind = alerts.filter((alert) => alert.kind === "blind").map((alert) => alert.summary);
  const warnings = [...status.process.faults, ...blind];
  byId("networks").hidden = !networks.some(({ name }) => name);
  fill(byId("networks"), networks.map(option));
  fill(
    byId("summary"),
    total(network.nodes.length, "stream"),
    total(network.edges.length, "edge"),
    total(status.accepted, "event"),
  );
  fill(
    byId("names"),
    network.nodes.map((node) => h("option", { value: node.id })),
  );
  fill(byId("tabs"), Object.keys(TABS).map(tab));
  showPulse(
    saved ? "muted" : warnings.length ? "warn" : "good",
    saved ? "Saved" : "Live",
    warnings.join(" "),
  );
  document.title = `${alerts.length ? `(${alerts.length}) ` : ""}streamd`;
}

function showPulse(tone, state, warning) {
  const asOf =
    data?.network.nodes.length > 0 && ` · network as of ${clock(data.network.graph.time)}`;
  fill(byId("pulse"), dot(tone, state), asOf);
  fill(byId("banner"), warning);
  byId("banner").hidden = !warning;
}

function showGraph(afresh = false) {
  const { nodes } = data.network;
  const scope = scopeOf(data, place(), Number(byId("hops").value), Number(byId("most").value));
  const kinds = new Map(nodes.map((node) => [node.id, node.kind]));
  const [title, ...reasons] = whyEmpty(data.status);
  byId("hops").hidden = byId("whole").hidden = !scope.centres.length;
  byId("most").hidden = scope.wanted <= byId("most").options[0].value;
  byId("empty").hidden = scope.names.size > 0;
  fill(
    byId("empty"),
    h("h2", title),
    present(reasons).map((reason) => h("p", reason)),
    h("p", link({ tab: "status" }, "See the status")),
  );
  fill(byId("scope"), describeScope(scope, nodes.length));
  fill(
    byId("legend"),
    [...new Set(present([...scope.names].map((name) => kinds.get(name))))]
      .sort()
      .map((kind) => dot(kind, kind)),
  );
  drawGraph(scope, kinds, afresh);
  markChosen(place());
}

function show() {
  showFrame(data);
  showGraph();
  panel.update(data);
}

async function refresh() {
  try {
    const { networks } = await read("networks");
    if (place().network == null && networks[0]?.name) {
      history.replaceState(null, "", `#${parameters({ network: networks[0].name, ...place() })}`);
    }
    const name = place().network;
    // With the networks known, the picker works even if the one in the address has moved away.
    byId("networks").hidden = !networks.some((one) => one.name);
    if (!networks.some((one) => one.name === (name ?? ""))) {
      fill(
        byId("networks"),
        h("option", { disabled: true, defaultSelected: true }, "Choose a network"),
        networks.map((one) => h("option", { value: one.name }, one.name)),
      );
    }
    const [network, status, { alerts }] = await Promise.all(
      ["network", "status", "alerts"].map((path) => read(path)),
    );
    if (name !== place().network) return;
    data = { name, networks, network, status, alerts };
    show();
  } catch (error) {
    showPulse(
      "bad",
      "Not live",
      `${error.message}${data ? " What is shown may be out of date." : ""}`,
    );
  }
}

async function poll() {
  if (!document.hidden || !data) await refresh();
  if (!saved) setTimeout(poll, POLL_MS);
}

function navigate() {
  openPanel();
  if (data && data.name === place().network) show();
  else refresh();
}

byId("search").addEventListener("change", ({ target: search }) => {
  if (!search.value || !data) return;
  const names = data.network.nodes.map((node) => node.id);
  const name =
    names.find((one) => one === search.value) ?? names.find((one) => contains(one, search.value));
  go({ stream: name ?? search.value, focus: name });
  search.value = "";
});
byId("networks").addEventListener("change", ({ target }) =>
  go({ network: target.value, focus: null }),
);
byId("whole").addEventListener("click", () => go({ focus: null }));
for (const [id, event] of [
  ["hops", "change"],
  ["most", "change"],
  ["arrange", "click"],
]) {
  byId(id).addEventListener(event, () => data && showGraph(true));
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  cy.style(graphStyle());
  navigate();
});
addEventListener("hashchange", navigate);
openPanel();
poll();
