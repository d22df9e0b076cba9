/* global card, counted, el, formatBytes, formatShare, formatTime, hideTooltip, legend, meter,
   showTooltip, table */
/* exported PART_WORDS, adviceCard, budgetTiles, commandLine, formatFigure, memoryCard, partBar,
   partColour, stepCard */

// What a report opens with: where the step and the memory go, and what would help.

/** @type {Map<string, string>} */
const PART_COLOURS = new Map([
  ["compute", "compute"], ["recomputation", "cpu"], ["bubble", "waiting"], ["TP", "collective"],
  ["CP", "transfer"], ["EP", "memory"], ["DP", "vermilion"], ["PP", "p2p"], ["host", "host"],
  ["stragglers", "soft"], ["offload", "ink"], ["remote memory", "ink"], ["idle", "idle"],
]);
const GROUP_COLOURS = ["collective", "vermilion", "memory", "transfer"];
/** @type {Map<string, string>} */
const PART_WORDS = new Map([
  ["bubble", "pipeline bubble"], ["TP", "tensor parallel"], ["CP", "context parallel"],
  ["EP", "expert parallel"], ["DP", "data parallel"], ["PP", "pipeline sends"],
]);

/**
 * @param {string} part A trace's groups get their colours in turn.
 * @returns {string}
 */
function partColour(part) {
  if (!PART_COLOURS.has(part)) {
    PART_COLOURS.set(part, GROUP_COLOURS[PART_COLOURS.size % GROUP_COLOURS.length]);
  }
  return PART_COLOURS.get(part);
}

/**
 * @param {number} value
 * @returns {string} Three digits, or all before the point.
 */
function formatFigure(value) {
  const digits = value < 1000 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en", digits);
}

/**
 * @param {string[]} words
 * @returns {string} As they would be typed into a shell.
 */
function commandLine(words) {
  return words.map((word) =>
    (/^[\w=+.,:/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/**
 * @param {Array<{colour: string, name: string, amount: number}>} pieces
 * @param {number} whole What the full width stands for.
 * @param {function(number): string} show
 * @returns {HTMLElement}
 */
function stackedBar(pieces, whole, show) {
  return el("div", { class: "stack", pointerleave: hideTooltip },
    ...pieces.map(({ colour, name, amount }) => el("div", {
      class: colour,
      style: `width: ${100 * amount / whole}%; background: var(--${colour})`,
      pointermove: (event) => showTooltip(event, name, [["Amount", show(amount)]]),
    })));
}

/**
 * @param {Array<{part: string, ns: number}>} parts
 * @param {number} wholeNs
 * @returns {HTMLElement}
 */
function partBar(parts, wholeNs) {
  return stackedBar(parts.map(({ part, ns }) =>
    ({ colour: partColour(part), name: PART_WORDS.get(part) || part, amount: ns })),
  wholeNs, formatTime);
}

/**
 * @param {Array<{part: string, ns: number}>} parts
 * @param {number} finishNs
 * @returns {HTMLElement}
 */
function stepCard(parts, finishNs) {
  const key = legend(parts.map(({ part, ns }) => [partColour(part), PART_WORDS.get(part) || part,
    `${formatTime(ns)} · ${formatShare(ns, finishNs)}`]));
  const remark = "for the mean rank; communication counts only where nothing computes";
  return card("Where the step goes", [el("span", { class: "small" }, remark)],
    partBar(parts, finishNs), key);
}

/**
 * @param {Object} training
 * @returns {HTMLElement}
 */
function memoryCard(training) {
  const pieces = [
    ["weight", "weights", "compute"], ["gradient", "gradients", "cpu"],
    ["optimizer", "optimizer", "p2p"], ["activation", "activations", "collective"],
    ["other", "buffers", "memory"], ["reserve", "reserve", "soft"],
  ].map(([key, name, colour]) => ({ colour, name, amount: training[`${key}_bytes`] }))
    .filter(({ amount }) => amount > 0);
  const { memory_bytes: needed, capacity_bytes: capacity } = training;
  const whole = Math.max(needed, capacity || 0);
  const bar = stackedBar(pieces, whole, formatBytes);
  let verdict = formatBytes(needed);
  if (capacity) {
    bar.append(el("i", { style: `left: ${100 * capacity / whole}%` }));
    verdict += ` of ${formatBytes(capacity)}: it ${needed <= capacity ? "fits" : "does not fit"}`;
  }
  return card("Memory of the fullest GPU",
    [el("span", { class: training.fits === false ? "alarm" : "small" }, verdict)], bar,
    legend(pieces.map(({ colour, name, amount }) => [colour, name, formatBytes(amount)])));
}

/**
 * @param {Object} figures A run's `training`, or a row of a search.
 * @returns {Array<string[]>}
 */
function budgetTiles(figures) {
  const { tokens_per_second: rate, mfu, days, gpu_hours: hours, cost, goodput } = figures;
  return [
    rate > 0 && ["Tokens per second", formatFigure(rate),
      mfu ? `${formatShare(mfu, 1)} model FLOP utilisation` : ""],
    days && ["Days to train", formatFigure(days), `${formatFigure(hours)} GPU-hours`],
    cost && ["Cost", formatFigure(cost), `at ${formatFigure(cost / hours)} for a GPU-hour`],
    goodput && ["Goodput", formatShare(goodput, 1),
      `with a checkpoint every ${formatFigure(figures.checkpoint_interval_s / 60)} minutes`],
  ].filter(Boolean);
}

/**
 * @param {Object[]} advice
 * @param {number} finishNs
 * @returns {HTMLElement}
 */
function adviceCard(advice, finishNs) {
  const remark = `${counted(advice.length, "change")}, each simulated alone`;
  return card("What would help", [el("span", { class: "small" }, remark)], advice.length === 0
    ? el("p", { class: "soft" }, "None of the changes that were tried would shorten the step.")
    : table([
      { name: "Change", value: (row) => row.change },
      { name: "Flags", value: (row) => `${row.command} ${commandLine(row.changed_flags)}` },
      { name: "Step", value: (row) => row.finish_ns, show: formatTime },
      {
        name: "Saves",
        value: (row) => 1 - row.finish_ns / finishNs,
        show: (share) => meter(formatShare(share, 1), share),
      },
    ], advice));
}
