/* global DATA, PART_WORDS, budgetTiles, card, commandLine, counted, el, formatBytes, formatFigure,
   formatShare, formatTick, formatTime, hideTooltip, legend, onRestyle, partBar, partColour,
   showPage, showTooltip, svg, table, ticks, tiles */

// The report of `search`: the best layouts side by side, and time against memory.

const CLUSTER_COLOURS = ["compute", "collective", "p2p", "memory", "cpu", "vermilion"];
const SCATTER = { left: 78, right: 24, top: 16, bottom: 292, height: 338 };
const GIB = 2 ** 30;
const LAYOUTS = [...DATA.rows.map((row, index) => ({ ...row, place: index + 1 })), ...DATA.others];

/**
 * @param {Object} row
 * @returns {string}
 */
function layoutName(row) {
  const degrees = ["tp", "cp", "pp", "dp", "ep"].filter((key) => row[key] > 1)
    .map((key) => `${key.toUpperCase()} ${row[key]}`);
  return [
    DATA.clusters.length > 1 && row.cluster,
    degrees.join(" × ") || "one GPU",
    row.interleave > 1 && counted(row.interleave, "chunk"),
    row.micro_batch > 1 && `micro-batch ${row.micro_batch}`,
    { fsdp: "FSDP", optimizer: "sharded optimizer" }[row.sharding],
    row.tp > 1 && !row.sequence_parallel && "no sequence parallelism",
    row.etp !== row.tp && `experts split ${row.etp}-way`,
    row.recompute !== "none" && `recompute ${row.recompute}`,
    row.recompute_layers > 0 && `recompute ${counted(row.recompute_layers, "layer")}`,
  ].filter(Boolean).join(", ");
}

/**
 * @param {string} cluster
 * @returns {string}
 */
function clusterColour(cluster) {
  return CLUSTER_COLOURS[DATA.clusters.indexOf(cluster) % CLUSTER_COLOURS.length];
}

/**
 * @param {Object} row
 * @param {number} x
 * @param {number} y
 * @returns {SVGElement}
 */
function layoutDot(row, x, y) {
  const pointermove = (event) => showTooltip(event, layoutName(row), [
    ["Step", formatTime(row.finish_ns)], ["Memory", formatBytes(row.memory_bytes)],
    ["MFU", row.mfu && formatShare(row.mfu, 1)], ["Days", row.days && formatFigure(row.days)],
  ]);
  const place = { class: row.place ? "dot listed" : "dot", transform: `translate(${x} ${y})` };
  return svg("g", { ...place, pointermove, pointerleave: hideTooltip },
    svg("circle", { r: row.place ? 9 : 4, style: `fill: var(--${clusterColour(row.cluster)})` }),
    row.place && svg("text", { y: 4, "text-anchor": "middle" }, String(row.place)));
}

/**
 * @param {number} width
 * @returns {SVGElement}
 */
function scatter(width) {
  const { left, top, bottom, height } = SCATTER;
  const right = width - SCATTER.right;
  const capacities = [...new Set(LAYOUTS.map((row) => row.capacity_bytes).filter(Boolean))];
  const most = (values) => values.reduce((a, b) => Math.max(a, b));
  const sizes = [...capacities, ...LAYOUTS.map((row) => row.memory_bytes)];
  const [smallest, largest] = [-most(sizes.map((bytes) => -bytes)), most(sizes)];
  const room = Math.max(0.06 * (largest - smallest), 0.01 * largest);
  const [least, memory] = [Math.max(smallest - room, 0), largest + room];
  const [fastest, slowest] = [DATA.rows[0].finish_ns, most(LAYOUTS.map((row) => row.finish_ns))];
  const margin = Math.max(0.08 * (slowest - fastest), 0.002 * fastest);
  const [low, high] = [fastest - margin, slowest + margin];
  const x = (bytes) => left + (right - left) * (bytes - least) / (memory - least);
  const y = (ns) => bottom - (bottom - top) * (ns - low) / (high - low);
  const label = (text, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, text);
  const times = ticks(low, high, 8);
  return svg("svg", { id: "plot", width, height, role: "img", "aria-label": "Time against memory" },
    ...times.values.flatMap((ns) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(ns), y2: y(ns) }),
      label(formatTick(ns, times.step, high), { x: left - 10, y: y(ns) + 4, "text-anchor": "end" }),
    ]),
    ...ticks(least / GIB, memory / GIB, (right - left) / 90).values
      .map((gib) => label(formatBytes(gib * GIB), { x: x(gib * GIB), y: bottom + 20 })),
    ...capacities.flatMap((bytes) => [
      svg("line", { class: "limit", x1: x(bytes), x2: x(bytes), y1: top, y2: bottom }),
      label("capacity", { x: x(bytes), y: top - 5 }),
    ]),
    label("Memory of the fullest GPU", { x: (left + right) / 2, y: height - 6, class: "strong" }),
    label("Step time",
      { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, class: "strong" }),
    ...LAYOUTS.map((row) => layoutDot(row, x(row.memory_bytes), y(row.finish_ns))).reverse());
}

/** @returns {HTMLElement} */
function scatterCard() {
  const holder = el("div");
  onRestyle(() => holder.replaceChildren(scatter(holder.clientWidth)));
  const key = legend(DATA.clusters.map((cluster) => [clusterColour(cluster), cluster]));
  return card("Time against memory", [key], holder);
}

/** @returns {HTMLElement} */
function comparisonCard() {
  const longest = DATA.rows[DATA.rows.length - 1].finish_ns;
  const partsOf = (row) =>
    (row.breakdown.length > 0 ? row.breakdown : [{ part: "step", ns: row.finish_ns }]);
  const parts = new Set(DATA.rows.flatMap((row) => row.breakdown.map(({ part }) => part)));
  const key = legend([...parts].map((part) => [partColour(part), PART_WORDS.get(part) || part]));
  return card("The best layouts", [key], el("div", { id: "layouts" },
    ...DATA.rows.flatMap((row, index) => [
      el("strong", {}, String(index + 1)), el("span", {}, layoutName(row)),
      partBar(partsOf(row), longest), el("span", { class: "figure" }, formatTime(row.finish_ns)),
      el("span", { class: "figure soft" },
        row.days ? `${formatFigure(row.days)} days` : formatBytes(row.memory_bytes)),
    ])));
}

/** @returns {HTMLElement} */
function layoutTable() {
  const share = (value) => formatShare(value, 1);
  const columns = [
    { name: "Layout", value: layoutName },
    { name: "Step", value: (row) => row.finish_ns, show: formatTime },
    { name: "Tokens/s", value: (row) => row.tokens_per_second, show: formatFigure },
    { name: "MFU", value: (row) => row.mfu, show: share },
    { name: "Memory", value: (row) => row.memory_bytes, show: formatBytes },
    { name: "Goodput", value: (row) => row.goodput, show: share },
    { name: "Days", value: (row) => row.days, show: formatFigure },
    { name: "Cost", value: (row) => row.cost, show: formatFigure },
  ];
  return table(columns.filter(({ value }) => LAYOUTS.some((row) => value(row) !== null)), LAYOUTS);
}

/**
 * @param {string[]} flags
 * @returns {HTMLElement} Its lines break only between flags.
 */
function flagsCode(flags) {
  const pieces = commandLine(flags).split(/(?<= )(?=--)/);
  return el("code", {}, ...pieces.map((piece) => el("span", {}, piece)));
}

function showSearch() {
  const subtitle = `${counted(DATA.gpus, "GPU")} of ${DATA.clusters.join(" or ")}, ` +
    `${counted(DATA.step_tokens, "token")} in a step, ` +
    `${counted(DATA.counters.layouts, "layout")} searched`;
  const [best] = DATA.rows;
  if (!best) {
    showPage(DATA.model, subtitle, tiles([["Best step", "–", "no layout was found that fits"]]));
    return;
  }
  showPage(DATA.model, subtitle,
    tiles([["Best step", formatTime(best.finish_ns), `in ${formatBytes(best.memory_bytes)} a GPU`],
      ...budgetTiles(best)]),
    comparisonCard(),
    scatterCard(),
    card("Flags for gen transformer", [],
      el("ol", {}, ...DATA.rows.map((row) => el("li", {}, flagsCode(row.flags))))),
    card("All layouts that no bound ruled out", [], layoutTable()));
}

showSearch();
