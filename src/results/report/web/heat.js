/* global AXIS_HEIGHT, GUTTER, card, colour, counted, el, fitText, formatShare, formatTime,
   hideTooltip, onRestyle, prepareCanvas, showTooltip */
/* exported HeatMap */

/** @returns {string[]} A colour for each percent of use. */
function heatRamp() {
  const stops = colour("heat").split(/\s+/)
    .map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  return Array.from({ length: 101 }, (_, percent) => {
    const place = percent / 100 * (stops.length - 1);
    const low = Math.min(Math.floor(place), stops.length - 2);
    const mixed = stops[low].map((value, i) => value + (stops[low + 1][i] - value) * (place - low));
    return `rgb(${mixed.map(Math.round).join()})`;
  });
}

/**
 * @typedef {Object} HeatWords
 * @property {string} id
 * @property {string} title
 * @property {string} value What a row measures.
 * @property {function(number): string} show Turns a share from 0 to 1 into text.
 * @property {string} of Follows the highest value in the key.
 */

/** @type {HeatWords} */
const LINK_USE = {
  id: "heat-canvas", title: "Link use", value: "Use", of: " of bandwidth",
  show: (share) => formatShare(share, 1),
};

/** How full links or ports are over time. It zooms with the timeline. */
class HeatMap {
  /**
   * @param {{bin_ps: number, rows: Array<{name: string, links: number, runs: number[]}>}} heat
   * @param {View} view
   * @param {HeatWords} words
   */
  constructor(heat, view, words = LINK_USE) {
    this.words = words;
    this.view = view;
    this.bin = heat.bin_ps / 1e3;
    this.height = AXIS_HEIGHT;
    this.rows = heat.rows.map(({ name, links, runs }) => {
      // Running totals give the mean over any span at once.
      const totals = [0];
      for (let i = 0; i < runs.length; i += 2) {
        for (let n = 0; n < runs[i + 1]; n++) {
          totals.push(totals[totals.length - 1] + runs[i] / 1000);
        }
      }
      const y = this.height + (links ? 6 : 0);
      this.height = y + (links ? 20 : 14);
      // A link within a node names the node once.
      const short = name.replace(/^(.+\/)(.*) -> \1/, "$1$2 -> ").replace(" -> ", " → ");
      return { name: short, links, totals, y, height: this.height - y };
    });
    this.canvas = el("canvas", {
      id: words.id, tabindex: 0, role: "img", "aria-label": `${words.title} over time`,
    });
    this.ramp = el("span", { class: "ramp" });
    this.drawn = "";
    view.control(this.canvas, (event) => this.hover(event));
    view.listeners.push(() => this.drawn === `${view.from} ${view.to}` || this.draw());
    onRestyle(() => this.draw());
  }

  /** @returns {HTMLElement} */
  card() {
    const { title, show, of } = this.words;
    const key = el("span", { class: "small" }, show(0), this.ramp, show(1) + of);
    return card(title, [key], el("div", { class: "gutter" }, this.canvas));
  }

  /**
   * @param {number[]} totals
   * @param {number} from
   * @param {number} to
   * @returns {number} The mean use, from 0 to 1.
   */
  meanUse(totals, from, to) {
    const upTo = (time) => {
      const bin = Math.max(0, Math.min(Math.floor(time / this.bin), totals.length - 2));
      return totals[bin] + (totals[bin + 1] - totals[bin]) * (time / this.bin - bin);
    };
    return (upTo(to) - upTo(from)) * this.bin / (to - from) || 0;
  }

  draw() {
    const context = prepareCanvas(this.canvas, this.height);
    const { width, time } = this.view.scale(this.canvas);
    const ramp = heatRamp();
    const { font } = context;
    this.drawn = `${this.view.from} ${this.view.to}`;
    this.ramp.style.background = `linear-gradient(to right, ${colour("heat").split(/\s+/).join()})`;
    this.view.drawAxis(context, AXIS_HEIGHT + 6);
    for (const { name, links, totals, y, height } of this.rows) {
      const indent = links ? 0 : 10;
      context.font = links ? `bold ${font}` : font;
      context.fillStyle = colour(links ? "ink" : "soft");
      context.fillText(fitText(context, name, GUTTER - indent - 4), indent, y + height / 2);
      const percentAt = (x) => Math.round(100 * this.meanUse(totals, time(x), time(x + 1)));
      for (let left = GUTTER, right = GUTTER; left < width; left = right) {
        const percent = percentAt(left);
        while (right < width && percentAt(right) === percent) {
          right++;
        }
        context.fillStyle = ramp[Math.max(0, Math.min(percent, 100))];
        context.fillRect(left, y, right - left, height - (links ? 3 : 1));
      }
    }
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const { offsetX, offsetY } = event;
    const row = this.rows.find(({ y, height }) => offsetY >= y && offsetY < y + height);
    if (!row) {
      hideTooltip();
      return;
    }
    const { time } = this.view.scale(this.canvas);
    const use = (from, to) => this.words.show(this.meanUse(row.totals, from, to));
    const inPlot = offsetX >= GUTTER;
    showTooltip(event, row.name, [
      ["Mean of", row.links > 0 && counted(row.links, "link")],
      ["Time", inPlot && formatTime(time(offsetX))],
      [this.words.value, inPlot && use(time(offsetX), time(offsetX + 1))],
      [`${this.words.value} in view`, use(this.view.from, this.view.to)],
      ["Resolution", formatTime(this.bin)],
    ]);
  }
}
