// Which part of the network is drawn. Hundreds of edges at once would tell nobody anything.

const ALERT_TONES = {
  edge_appeared: "good",
  edge_vanished: "bad",
  influence_surged: "warn",
  blind: "bad",
};

/** Edges, alerted pairs and couplings, in the order in which they deserve room. */
function linksOf({ network, alerts }) {
  const links = new Map(network.edges.map((edge) => [pairKey(edge), { ...edge, form: "edge" }]));
  for (const { kind, source, target } of alerts.filter((alert) => alert.kind !== "blind")) {
    const key = pairKey({ source, target });
    links.set(key, { source, target, bits: 0, form: "absent", ...links.get(key), alert: kind });
  }
  const couplings = network.graph.coupled.map(({ streams: [source, target], bits }) => ({
    source,
    target,
    bits,
    form: "coupling",
  }));
  const strongest = (a, b) => Boolean(b.alert) - Boolean(a.alert) || b.bits - a.bits;
  return [...[...links.values()].sort(strongest), ...couplings.sort(strongest)];
}

/** The links within some steps of a stream, nearest first. */
function neighbourhood(links, centres, hops) {
  const near = new Set();
  const reached = new Set(centres);
  for (let hop = 0; hop < hops; hop++) {
    for (const one of links.filter(
      ({ source, target }) => reached.has(source) || reached.has(target),
    )) {
      near.add(one);
      reached.add(one.source).add(one.target);
    }
  }
  return [...near];
}

/** The links to draw. If the chosen stream or pair is out of view, its neighbourhood is drawn. */
function scopeOf(data, { focus, stream, source, target }, hops, most) {
  const all = linksOf(data);
  const known = new Set(data.network.nodes.map((node) => node.id));
  const around = (centres) => {
    const wanted = centres.length ? neighbourhood(all, centres, hops) : all;
    const links = wanted.slice(0, most);
    const names = new Set([...centres, ...links.flatMap((one) => [one.source, one.target])]);
    return { centres, links, names, wanted: wanted.length };
  };
  const chosen = [stream, source, target].filter((name) => known.has(name));
  const scope = around([focus].filter((name) => known.has(name)));
  const cut = (one) => one.source === source && one.target === target && !scope.links.includes(one);
  return chosen.every((name) => scope.names.has(name)) && !all.some(cut) ? scope : around(chosen);
}

function describeScope({ centres, links, names, wanted }, streams) {
  const cut = wanted > links.length && `The ${links.length} strongest of ${count(wanted)} links.`;
  if (centres.length) return present([`Around ${centres.join(" and ")}.`, cut]).join(" ");
  if (cut) return `${cut} Find a stream to see all around it.`;
  const alone = streams - names.size;
  return links.length && alone > 0 ? `Not drawn: ${plural(alone, "stream")} with no link.` : "";
}
