/* global DATA, card, chooser, counted, el, formatBandwidth, formatBytes, formatTime, hideTooltip,
   onRestyle, showPage, showTooltip, svg, table, ticks, tiles */

// The report of `bench`: a line for each plan, against size.

const LINE_COLOURS = ["compute", "collective", "p2p", "memory", "cpu", "vermilion", "ink"];
/** Shapes tell lines apart where colours cannot. */
const MARKS = [
  "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0", "m-3.5 -3.5h7v7h-7z", "m0 -5l5 8h-10z",
  "m0 -5l5 5l-5 5l-5 -5z", "m0 5l5 -8h-10z",
];
const METRICS = [
  { name: "Bus bandwidth", unit: "GB/s", of: (row) => row.busbw_gb_s, show: formatBandwidth },
  { name: "Algorithm bandwidth", unit: "GB/s", of: (row) => row.algbw_gb_s, show: formatBandwidth },
  { name: "Time", unit: "log scale", of: (row) => row.time_us * 1e3, show: formatTime, log: true },
];
const SIZES = [...new Set(DATA.rows.map((row) => row.bytes))];
const CANDIDATES = [...new Set(DATA.rows.map((row) => row.candidate))];
const PLOT = { left: 78, right: 30, top: 12, bottom: 392, height: 440 };

/**
 * @param {number} index Of the candidate.
 * @param {Array<number[]>} points
 * @param {Array<number[]>} marked
 * @returns {SVGElement}
 */
function series(index, points, marked) {
  const paint = `var(--${LINE_COLOURS[index % LINE_COLOURS.length]})`;
  const marks = marked.map((point) => `M${point.join()}${MARKS[index % MARKS.length]}`);
  return svg("g", { class: "series" },
    svg("polyline", { points: points.join(" "), style: `stroke: ${paint}` }),
    svg("path", { d: marks.join(""), style: `fill: ${paint}; stroke: var(--card)` }));
}

/**
 * @param {Object} metric
 * @returns {{y: function(number): number, marks: Array<Array<number|string>>}}
 */
function valueAxis(metric) {
  const values = DATA.rows.map(metric.of);
  const place = (share) => PLOT.bottom - share * (PLOT.bottom - PLOT.top);
  if (metric.log) {
    const power = (ns) => Math.log10(Math.max(ns, 1));
    const low = Math.floor(power(Math.min(...values)));
    const high = Math.max(Math.ceil(power(Math.max(...values))), low + 1);
    const marks = Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i));
    return {
      y: (ns) => place((power(ns) - low) / (high - low)),
      marks: marks.map((ns) => [ns, formatTime(ns)]),
    };
  }
  const top = 1.08 * Math.max(...values) || 1;
  const marks = ticks(0, top, 7).values
    .map((value) => [value, String(Number(value.toPrecision(6)))]);
  return { y: (value) => place(value / top), marks };
}

/**
 * @param {Object} metric
 * @param {number} width
 * @returns {SVGElement}
 */
function plot(metric, width) {
  const { left, top, bottom, height } = PLOT;
  const right = width - PLOT.right;
  const power = (bytes) => Math.log2(Math.max(bytes, 0.5));
  const [low, high] = [power(SIZES[0]), power(SIZES[SIZES.length - 1])];
  const x = (bytes) =>
    left + (right - left) * (high > low ? (power(bytes) - low) / (high - low) : 0.5);
  const { y, marks } = valueAxis(metric);
  const label = (text, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, text);
  const every = Math.ceil(SIZES.length / Math.max((right - left) / 70, 1));

  const cursor = svg("line", { y1: top, y2: bottom });
  const chart = svg("svg", { id: "plot", width, height, role: "img", "aria-label": metric.name });
  for (const [value, text] of marks) {
    chart.append(svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      label(text, { x: left - 10, y: y(value) + 4, "text-anchor": "end" }));
  }
  chart.append(
    ...SIZES.filter((_, i) => i % every === 0)
      .map((bytes) => label(formatBytes(bytes), { x: x(bytes), y: bottom + 20 })),
    label("Size of the whole buffer (log scale)",
      { x: (left + right) / 2, y: height - 6, class: "strong" }),
    label(`${metric.name} (${metric.unit})`,
      { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, class: "strong" }),
    cursor,
    ...CANDIDATES.map((name, index) => {
      const points = DATA.rows.filter((row) => row.candidate === name)
        .map((row) => [x(row.bytes), y(metric.of(row))]);
      return series(index, points, points);
    }));

  chart.addEventListener("pointerleave", hideTooltip);
  chart.addEventListener("pointermove", (event) => {
    const pointer = event.clientX - chart.getBoundingClientRect().left;
    const distance = (bytes) => Math.abs(x(bytes) - pointer);
    const size = SIZES.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    cursor.setAttribute("transform", `translate(${x(size)})`);
    cursor.setAttribute("class", "grid");
    showTooltip(event, formatBytes(size), DATA.rows.filter((row) => row.bytes === size)
      .sort((a, b) => a.time_us - b.time_us)
      .map((row) => [row.candidate, metric.show(metric.of(row))]));
  });
  return chart;
}

/** @returns {HTMLElement} */
function benchHeadline() {
  const best = DATA.rows.filter((row) => row.best);
  const [first, last] = [best[0], best[best.length - 1]];
  const peak = best.reduce((a, b) => (b.busbw_gb_s > a.busbw_gb_s ? b : a));
  const half = best.find((row) => row.busbw_gb_s >= peak.busbw_gb_s / 2);
  const timeAt = (row) =>
    [`Time at ${formatBytes(row.bytes)}`, formatTime(row.time_us * 1e3), row.algorithm];
  return tiles([
    ["Peak bus bandwidth", formatBandwidth(peak.busbw_gb_s),
      `${peak.algorithm}, at ${formatBytes(peak.bytes)}`],
    ["Half of it from", formatBytes(half.bytes), half.algorithm],
    ...(SIZES.length > 1 ? [first, last] : [first]).map(timeAt),
  ]);
}

function showBench() {
  let metric = METRICS[0];
  const holder = el("div");
  const draw = () => holder.replaceChildren(plot(metric, holder.clientWidth));
  const choose = (index) => {
    metric = METRICS[index];
    draw();
  };
  onRestyle(draw);
  const key = el("div", { class: "legend" }, ...CANDIDATES.map((name, index) => el("span", {},
    svg("svg", { width: 28, height: 12 }, series(index, [[0, 6], [28, 6]], [[14, 6]])), name)));
  const ranks = [...new Set(DATA.rows.map((row) => row.ranks))];
  const who = ranks.length === 1 ? counted(ranks[0], "rank") : `${ranks.join(" and ")} ranks`;
  showPage(DATA.collective, `${who} on ${DATA.cluster}, ${DATA.network_model} network model`,
    benchHeadline(),
    card("Against size", [chooser(METRICS.map(({ name }) => name), choose)], holder, key),
    card("All rows", [], table([
      { name: "Size", value: (row) => row.bytes, show: formatBytes },
      { name: "Plan", value: (row) => [...new Set([row.candidate, row.algorithm])].join(": ") },
      ...METRICS.map(({ name, of, show }) => ({ name, value: of, show })),
      { name: "Fastest", value: (row) => (row.best ? "yes" : "") },
    ], DATA.rows)));
}

showBench();
