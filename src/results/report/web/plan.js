/* global DATA, card, counted, el, hideTooltip, inkOn, legend, showPage, showTooltip, svg, tiles */

// The report of `plan show`: a row for each lane, and a column for each link in a chain of steps.

const EFFECTS = {
  send: ["collective", "sends"],
  receive: ["compute", "receives, and may pass on"],
  reduce: ["p2p", "reduces"],
  copy: ["cpu", "copies locally"],
  sync: ["waiting", "signals or waits"],
};
const GRID = { left: 130, top: 26, column: 112, box: 72, row: 26, gap: 10 };

/** @returns {number[]} The top of each lane, and then the height of all. */
function laneTops() {
  let y = GRID.top;
  const tops = DATA.lanes.map(([rank], index) => {
    y += index === 0 ? 0 : GRID.row + (rank === DATA.lanes[index - 1][0] ? 0 : GRID.gap);
    return y;
  });
  return [...tops, y + GRID.row + 4];
}

/**
 * @param {number} start A step.
 * @returns {Set<number>} The steps that arrows join it to, upstream and downstream.
 */
function trace(start) {
  const steps = new Set();
  for (const [near, far] of [[0, 1], [1, 0]]) {
    const onward = new Map();
    for (const arrow of DATA.arrows) {
      onward.set(arrow[near], [...onward.get(arrow[near]) || [], arrow[far]]);
    }
    const reached = new Set([start]);
    for (const step of reached) {
      steps.add(step);
      (onward.get(step) || []).forEach((next) => reached.add(next));
    }
  }
  return steps;
}

/**
 * @param {MouseEvent} event
 * @param {Object} step
 */
function describeStep(event, step) {
  const [rank, lane] = DATA.lanes[step.lane];
  showTooltip(event, `Rank ${rank}, lane ${lane}, step ${step.number}: ${step.type}`, [
    [step.from.length > 1 ? "Sum of" : "From", step.from.join(" + ")],
    ["To", step.to.join(", ")],
    ["Signals", step.peer !== undefined && `rank ${step.peer}`],
  ]);
}

/**
 * @param {number[]} tops
 * @param {number} columns
 * @returns {SVGElement}
 */
function grid(tops, columns) {
  const group = svg("g");
  const width = GRID.left + columns * GRID.column;
  DATA.lanes.forEach(([rank, lane], index) => {
    const y = tops[index];
    group.append(svg("rect", { class: "band", y, width, height: GRID.row }),
      svg("text", { class: "strong", x: 8, y: y + 17 }, lane === 0 && `Rank ${rank}`),
      svg("text", { x: 72, y: y + 17 }, `lane ${lane}`));
  });
  for (let column = 0; column < columns; column++) {
    const x = GRID.left + column * GRID.column + GRID.box / 2;
    group.append(svg("text", { x, y: 14, "text-anchor": "middle" }, `round ${column + 1}`));
  }
  return group;
}

/** @returns {SVGElement} */
function planDrawing() {
  const tops = laneTops();
  const columns = DATA.steps.reduce((most, step) => Math.max(most, step.column + 1), 1);
  const corner = (step) => [GRID.left + step.column * GRID.column, tops[step.lane] + 3];
  const drawing = svg("svg", {
    id: "plan", width: GRID.left + columns * GRID.column, height: tops[tops.length - 1],
  }, grid(tops, columns));

  const arrows = DATA.arrows.map(([from, to, carriesData]) => {
    const [[left, y1], [x2, y2]] = [corner(DATA.steps[from]), corner(DATA.steps[to])];
    const x1 = left + GRID.box;
    const d = `M${x1} ${y1 + 10}C${x1 + 20} ${y1 + 10} ${x2 - 20} ${y2 + 10} ${x2} ${y2 + 10}`;
    return svg("path", { class: carriesData ? "arrow" : "arrow signal", d: `${d}m-4 -3l4 3l-4 3` });
  });
  const highlight = (traced) => {
    drawing.classList.toggle("tracing", traced.size > 0);
    boxes.forEach((box, index) => box.classList.toggle("traced", traced.has(index)));
    arrows.forEach((arrow, index) => arrow.classList.toggle("traced",
      traced.has(DATA.arrows[index][0]) && traced.has(DATA.arrows[index][1])));
  };
  const boxes = DATA.steps.map((step, index) => {
    const [paint] = EFFECTS[step.effect];
    const text = `${step.type} ${step.chunk || ""}`.trim();
    const label = {
      x: GRID.box / 2, y: 14, "text-anchor": "middle", style: `fill: ${inkOn(paint)}`,
      ...text.length > 11 && { textLength: GRID.box - 4, lengthAdjust: "spacingAndGlyphs" },
    };
    const pointerleave = () => {
      hideTooltip();
      highlight(new Set());
    };
    return svg("g", {
      class: "step", transform: `translate(${corner(step).join()})`, pointerleave,
      pointerenter: () => highlight(trace(index)),
      pointermove: (event) => describeStep(event, step),
    },
    svg("rect", { width: GRID.box, height: 20, rx: 4, style: `fill: var(--${paint})` }),
    svg("text", label, text));
  });
  [...arrows, ...boxes].forEach((shape) => drawing.append(shape));
  return drawing;
}

function showPlan() {
  const used = new Set(DATA.steps.map((step) => step.effect));
  const key = legend(Object.keys(EFFECTS).filter((name) => used.has(name))
    .map((name) => EFFECTS[name]));
  key.querySelectorAll(".waiting").forEach((swatch) => swatch.classList.remove("waiting"));
  const number = (value) => value.toLocaleString("en");
  const cut = DATA.steps.length < DATA.step_count
    ? ` Only the first ${counted(DATA.steps.length, "step")} are drawn.` : "";
  const help = "Solid arrows are data; dashed ones are signals and dependencies. " +
    "i, o and s are chunks of input, output and scratch. Point at a step to trace it.";
  showPage(DATA.name || "Plan", `${DATA.collective} on ${counted(DATA.ranks, "rank")}`,
    tiles([
      ["Chunks", number(DATA.chunks), "in the whole buffer"],
      ["Lanes", number(DATA.lane_count), "thread blocks, on all ranks"],
      ["Steps", number(DATA.step_count), "with loops unrolled"],
      ["Rounds", number(DATA.depth), "in the longest chain of steps"],
    ]),
    card("Steps", [key], el("div", { class: "scroller tall" }, planDrawing()),
      el("p", { class: "small" }, help + cut)));
}

showPlan();
