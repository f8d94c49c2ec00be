// Positions for the graph: causes above, or to the left of, their effects.

const NODE_HEIGHT = 30;
const GAP = 36;

/** Lay out each connected part in layers, and pack the parts as a box of this shape fits best. */
function arrange(nodes, links, aspect) {
  const packings = ["LR", "TB"].flatMap((direction) => {
    const parts = connectedParts(nodes, links).map((part) => layered(part, direction));
    parts.sort((a, b) => b.height - a.height);
    const widest = Math.max(...parts.map((part) => part.width));
    return [1, 1.25, 1.5, 2, 3, 4, 6].map((times) => ({
      direction,
      parts,
      ...shelve(parts, times * (widest + GAP)),
    }));
  });
  const scale = ({ width, height }) => Math.max(width / aspect, height);
  const { direction, parts, corners } = packings.reduce((a, b) => (scale(b) < scale(a) ? b : a));
  const positions = new Map();
  parts.forEach((part, index) => {
    const corner = corners[index];
    for (const [id, { x, y }] of part.positions)
      positions.set(id, { x: x + corner.x, y: y + corner.y });
  });
  return { direction, positions, bends: new Map(parts.flatMap((part) => part.bends)) };
}

function connectedParts(nodes, links) {
  // dagre keeps names in plain objects, so it is given indices and not users' text.
  const index = new Map(nodes.map((node, number) => [node.id, String(number)]));
  const whole = new dagre.graphlib.Graph({ multigraph: true });
  for (const { id, width } of nodes)
    whole.setNode(index.get(id), { id, width, height: NODE_HEIGHT });
  links.forEach(({ id, source, target }, number) =>
    whole.setEdge(index.get(source), index.get(target), { id }, String(number)),
  );
  return dagre.graphlib.alg.components(whole).map((members) => {
    const inside = new Set(members);
    return whole.filterNodes((member) => inside.has(member));
  });
}

function layered(part, rankdir) {
  part.setGraph({ rankdir, nodesep: 30, edgesep: 14, ranksep: rankdir === "LR" ? 76 : 60 });
  dagre.layout(part);
  const bend = (edge) => {
    const { id, points } = part.edge(edge);
    return [id, offsets(part.node(edge.v), part.node(edge.w), points.slice(1, -1))];
  };
  return {
    ...part.graph(),
    positions: part.nodes().map((member) => [part.node(member).id, part.node(member)]),
    bends: part.edges().map(bend),
  };
}

/** Points as Cytoscape wants them: along the line between two nodes, and away from it. */
function offsets(from, to, points) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy);
  return {
    along: points.map(({ x, y }) => ((x - from.x) * dx + (y - from.y) * dy) / length ** 2),
    away: points.map(({ x, y }) => ((y - from.y) * dx - (x - from.x) * dy) / length),
  };
}

function shelve(parts, room) {
  const packing = { corners: [], width: 0, height: 0 };
  let corner = { x: 0, y: 0 };
  for (const part of parts) {
    if (corner.x + part.width > room) corner = { x: 0, y: packing.height + GAP };
    packing.corners.push(corner);
    packing.width = Math.max(packing.width, corner.x + part.width);
    packing.height = Math.max(packing.height, corner.y + part.height);
    corner = { x: corner.x + part.width + GAP, y: corner.y };
  }
  return packing;
}

/** A free spot for a newcomer beside a neighbour, so that no other node has to move. */
function freeSpot(node, links, placed, direction) {
  const joins = (a, b) => links.some(({ source, target }) => source === a.id && target === b.id);
  const cause = placed.find((other) => joins(other, node));
  const anchor = cause ?? placed.find((other) => joins(node, other)) ?? placed[0];
  const sideways = direction === "LR";
  const layer =
    (cause ? 1 : -1) * (sideways ? (anchor.width + node.width) / 2 + 2 * GAP : 3 * NODE_HEIGHT);
  for (let step = 0; ; step++) {
    const aside = (step % 2 ? 1 : -1) * Math.ceil(step / 2) * GAP;
    const [x, y] = sideways
      ? [anchor.x + layer, anchor.y + aside]
      : [anchor.x + aside, anchor.y + layer];
    const overlaps = (other) =>
      Math.abs(other.x - x) < (other.width + node.width + GAP) / 2 &&
      Math.abs(other.y - y) < NODE_HEIGHT + GAP / 2;
    if (!placed.some(overlaps)) return { x, y };
  }
}
