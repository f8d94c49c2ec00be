// An influence timeline, and an automaton as a table of what each state predicts.

/** Dragging across the chart picks a period for suspects. */
function timeline(element) {
  const axis = { stroke: colour("muted"), font: `11px ${FONT}`, ticks: { show: false } };
  const pickPeriod = (chart) => {
    const { left, width } = chart.select;
    const [since, until] = [left, left + width].map((x) => Math.round(chart.posToVal(x, "x")));
    if (until > since) go({ tab: "suspects", since, until });
  };
  const timeLabels = (chart, times) => {
    const step = times[1] - times[0];
    const [from, to] = step >= 86400 ? [0, 10] : step >= 60 ? [11, 16] : [11, 19];
    return times.map((time) => isoTime(time).slice(from, to));
  };
  const options = {
    width: element.clientWidth,
    height: 150,
    padding: [8, 28, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    cursor: { y: false, drag: { setScale: false } },
    hooks: { setSelect: [pickPeriod] },
    scales: { y: { range: (_, low, high) => [Math.min(0, low), 1.05 * high || 1] } },
    axes: [
      { ...axis, grid: { show: false }, size: 24, space: 80, values: timeLabels },
      {
        ...axis,
        grid: { stroke: colour("line"), width: 1 },
        size: 46,
        values: (_, marks) => marks.map(figure),
      },
    ],
    series: [
      { label: "time", value: (_, time) => clock(time) },
      {
        label: "bits",
        value: (_, bits) => figure(bits),
        stroke: colour("accent"),
        fill: colour("wash"),
      },
    ],
  };
  return new uPlot(options, [[], []], element);
}

/** Levels run from blue to orange. */
function symbolTone(index, size) {
  const level = index / Math.max(1, size - 1);
  return `oklch(${0.52 + 0.28 * level} 0.15 ${258 + 170 * level})`;
}

/** Probabilities as one stacked bar. `symbols` fixes the order and the colours. */
function distribution(probabilities, symbols) {
  const piece = (symbol, index) => {
    const share = Object.hasOwn(probabilities, symbol) ? probabilities[symbol] : 0;
    const style = { flex: `${share.toFixed(3)} 0 0` };
    return h("i", {
      tone: symbolTone(index, symbols.length),
      title: `${symbol}: ${percent(share)}`,
      style,
    });
  };
  return h("span.bar.wide", symbols.map(piece));
}

const symbolLegend = (symbols) =>
  h(
    "p.legend",
    symbols.map((symbol, index) => dot(symbolTone(index, symbols.length), symbol)),
  );

function automaton({ states }, source, target) {
  const keys = (field) => [...new Set(states.flatMap((state) => Object.keys(state[field])))];
  const [read, predicted] = [keys("next"), keys("emit")];
  const cells = (state) => [
    [h("b", state.id), ` ${percent(state.weight)}`],
    distribution(state.emit, predicted),
    ...read.map((symbol) => state.next[symbol] ?? "–"),
  ];
  return [
    note(
      `Each state sums up the past of ${source} and predicts ${target}. ` +
        "On the right is the state that each symbol of the source leads to.",
    ),
    h("div.automaton", table(["State", "Prediction", ...read], states, cells)),
    symbolLegend(predicted),
  ];
}
