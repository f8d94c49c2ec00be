// The drawing of the network. Nodes stay where they are while the network changes around them.

const FONT = getComputedStyle(document.body).fontFamily;
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), {
  font: `13px ${FONT}`,
});
const cy = cytoscape({
  container: byId("graph"),
  minZoom: 0.1,
  maxZoom: 3,
  autounselectify: true,
  pixelRatio: 2,
});
const nodeId = (name) => JSON.stringify([name]);
const linkId = (one) => `${one.form === "coupling" ? "~" : ""}${pairKey(one)}`;

function graphStyle() {
  const painted = (tone) => ({ "line-color": tone, "target-arrow-color": tone, color: tone });
  const rules = {
    node: {
      label: "data(label)",
      width: "data(width)",
      height: NODE_HEIGHT,
      shape: "round-rectangle",
      "font-family": FONT,
      "font-size": 13,
      "text-valign": "center",
      color: colour("text"),
      "background-color": colour("card"),
      "border-width": 1.5,
      "border-color": (node) => colour(node.data("kind") ?? "edge"),
    },
    edge: {
      ...painted(colour("edge")),
      color: colour("muted"),
      width: "data(width)",
      label: "data(label)",
      "curve-style": "unbundled-bezier",
      "edge-distances": "node-position",
      "control-point-weights": "data(along)",
      "control-point-distances": "data(away)",
      "target-arrow-shape": "triangle",
      "arrow-scale": 0.9,
      "target-distance-from-node": 2,
      "font-family": FONT,
      "font-size": 11,
      "min-zoomed-font-size": 7,
      "text-events": "yes",
      "text-background-color": colour("stage"),
      "text-background-opacity": 1,
      "text-background-padding": 2,
    },
    'edge[form="coupling"]': { "line-style": "dotted", "target-arrow-shape": "none" },
    'edge[form="absent"]': { "line-style": "dashed" },
    "edge.chosen": { ...painted(colour("accent")), "z-index": 2 },
    "edge[?tone]": painted((edge) => colour(edge.data("tone"))),
    ".chosen": {
      "underlay-color": colour("accent"),
      "underlay-opacity": 0.16,
      "underlay-padding": 5,
    },
    ".aside": { opacity: 0.35 },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}

function nodeData(name, kind) {
  const letters = [...name.replace(/\s+/g, " ")];
  // Long names tend to differ at their ends.
  const label = (
    letters.length > 34 ? [letters.slice(0, 16), "…", letters.slice(-17)].flat() : letters
  ).join("");
  return { id: nodeId(name), name, kind, label, width: ruler.measureText(label).width + 22 };
}

function linkData(one, mostBits) {
  const lag = one.form === "edge" && duration(one.lag_seconds);
  return {
    id: linkId(one),
    source: nodeId(one.source),
    target: nodeId(one.target),
    form: one.form,
    tone: ALERT_TONES[one.alert] ?? null,
    label: present([one.alert?.split("_")[1], lag]).join(" · "),
    width: one.form === "edge" ? 1.3 + 2.2 * (Math.max(0, one.bits) / mostBits || 0) : 1.5,
  };
}

let drawnScope;
let drawnDirection;

function drawGraph(scope, kinds, afresh) {
  const nodes = [...scope.names].sort().map((name) => nodeData(name, kinds.get(name)));
  const mostBits = Math.max(
    ...scope.links.filter((one) => one.form === "edge").map((one) => one.bits),
  );
  const links = scope.links
    .map((one) => linkData(one, mostBits))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const ids = new Set([...nodes, ...links].map((data) => data.id));
  const newcomers = nodes.filter((node) => !cy.hasElementWithId(node.id));
  const key = JSON.stringify([place().network, scope.centres]);
  cy.batch(() => {
    cy.elements()
      .filter((element) => !ids.has(element.id()))
      .remove();
    for (const data of [...nodes, ...links]) {
      if (cy.hasElementWithId(data.id)) cy.getElementById(data.id).data(data);
      else cy.add({ data: { along: [0.5], away: [24], ...data } });
    }
  });
  if (!nodes.length) return;
  if (afresh || key !== drawnScope || newcomers.length > nodes.length / 4)
    arrangeGraph(nodes, links);
  else if (newcomers.length) admit(newcomers, nodes, links);
  drawnScope = key;
}

function arrangeGraph(nodes, links) {
  const { direction, positions, bends } = arrange(nodes, links, cy.width() / cy.height());
  drawnDirection = direction;
  cy.batch(() => {
    for (const [id, position] of positions) cy.getElementById(id).position(position);
    for (const [id, bend] of bends) cy.getElementById(id).data(bend);
  });
  fitGraph();
}

function admit(newcomers, nodes, links) {
  const placed = nodes
    .filter((node) => !newcomers.includes(node))
    .map((node) => ({ ...node, ...cy.getElementById(node.id).position() }));
  for (const node of newcomers) {
    const spot = freeSpot(node, links, placed, drawnDirection);
    cy.getElementById(node.id).position(spot);
    placed.push({ ...node, ...spot });
  }
  const [box, view] = [cy.nodes().boundingBox(), cy.extent()];
  if (box.x1 < view.x1 || box.x2 > view.x2 || box.y1 < view.y1 || box.y2 > view.y2) fitGraph();
}

function fitGraph() {
  cy.resize().fit(24);
  cy.zoom(Math.min(cy.zoom(), 1.15));
  cy.center();
}

function markChosen({ stream, source, target }) {
  const chosen = cy.getElementById(stream == null ? pairKey({ source, target }) : nodeId(stream));
  cy.batch(() => {
    cy.elements().removeClass("chosen aside");
    chosen.addClass("chosen");
    if (chosen.isNode()) cy.elements().not(chosen.closedNeighborhood()).addClass("aside");
  });
}

cy.style(graphStyle());
cy.on("tap", "node", ({ target }) => go({ stream: target.data("name") }));
cy.on("dbltap", "node", ({ target }) =>
  go({ stream: target.data("name"), focus: target.data("name") }),
);
cy.on("tap", "edge", ({ target: edge }) =>
  go({ source: edge.source().data("name"), target: edge.target().data("name") }),
);
cy.on("tap", ({ target }) => target === cy && !place().tab && go({}));
cy.on("mouseover mouseout", "node, edge", ({ type, target }) => {
  const over = type === "mouseover";
  byId("graph").style.cursor = over ? "pointer" : "";
  byId("graph").title = (over && target.data("name")) || "";
});
addEventListener("resize", fitGraph);
