/* global card, colour, el, formatShare, formatTick, formatTime, hatching, hideTooltip, legend,
   onRestyle, prepareCanvas, showTooltip, ticks */
/* exported RankChart */

/** Where each rank's time went. Ranks that share a bar are shown by the slowest of them. */
class RankChart {
  /** @param {Object<string, number[]>} ranks Nanoseconds by rank. */
  constructor(ranks) {
    this.ranks = ranks;
    this.count = ranks.compute_ns.length;
    this.parts = [
      ["compute", "compute", (r) => ranks.compute_ns[r]],
      ["collective", "exposed transfer", (r) => ranks.exposed_comm_ns[r] - ranks.waiting_ns[r]],
      ["waiting", "waiting for others", (r) => ranks.waiting_ns[r]],
      ["idle", "CPU, memory, idle", (r) => ranks.other_ns[r]],
    ];
    this.finish = ranks.compute_ns
      .map((ns, r) => ns + ranks.exposed_comm_ns[r] + ranks.other_ns[r]);
    /** @type {Array<{rank: number, first: number, last: number, x: number, width: number}>} */
    this.bars = [];
    this.canvas = el("canvas", {
      id: "rank-canvas", role: "img", "aria-label": "Time of each rank, by kind",
      pointermove: (event) => this.hover(event), pointerleave: hideTooltip,
    });
    this.note = el("p", { class: "small" });
    onRestyle(() => this.draw());
  }

  /** @returns {HTMLElement} */
  card() {
    const key = legend(this.parts.map(([name, meaning]) => [name, meaning]));
    return card("Time of each rank", [key], this.canvas, this.note);
  }

  /**
   * @param {number} left
   * @param {number} width
   */
  layOut(left, width) {
    const perBar = 2 ** Math.max(0, Math.ceil(Math.log2(this.count / Math.max(width / 4, 1))));
    const length = Math.ceil(this.count / perBar);
    this.bars = Array.from({ length }, (_, bar) => {
      const first = bar * perBar;
      const last = Math.min(first + perBar, this.count) - 1;
      let rank = first;
      for (let other = first; other <= last; other++) {
        rank = this.finish[other] > this.finish[rank] ? other : rank;
      }
      const [x, next] = [bar, bar + 1].map((edge) => Math.round(left + width * edge / length));
      return { rank, first, last, x, width: next - x };
    });
    this.note.hidden = perBar === 1;
    this.note.textContent = `Each bar is the slowest of ${perBar} neighbouring ranks.`;
  }

  draw() {
    const [left, top, bottom] = [62, 8, 186];
    const context = prepareCanvas(this.canvas, bottom + 22);
    const width = this.canvas.clientWidth - left;
    const longest = this.finish.reduce((a, b) => Math.max(a, b), 1);
    const y = (ns) => bottom - (bottom - top) * ns / longest;
    this.layOut(left, width);

    const { step, values } = ticks(0, longest, 6);
    context.textAlign = "right";
    for (const ns of values) {
      context.fillStyle = colour("line");
      context.fillRect(left - 3, Math.round(y(ns)), width + 3, 1);
      context.fillStyle = colour("soft");
      context.fillText(formatTick(ns, step, longest), left - 8, y(ns));
    }
    context.fillText("rank", left - 8, bottom + 13);
    context.textAlign = "center";
    const stripes = hatching(context);
    const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2(this.bars.length / (width / 56))));
    this.bars.forEach((bar, index) => {
      const thickness = bar.width > 8 ? Math.min(Math.round(bar.width * 0.72), 72) : bar.width;
      const x = Math.round(bar.x + (bar.width - thickness) / 2);
      let total = 0;
      for (const [name, , time] of this.parts) {
        const base = y(total);
        total += time(bar.rank);
        context.fillStyle = name === "waiting" ? stripes : colour(name);
        context.fillRect(x, y(total), thickness, base - y(total));
      }
      if (index % labelEvery === 0) {
        context.fillStyle = colour("soft");
        context.fillText(String(bar.first), bar.x + bar.width / 2, bottom + 13);
      }
    });
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const bar = this.bars.find(({ x, width }) => event.offsetX >= x && event.offsetX < x + width);
    if (!bar) {
      hideTooltip();
      return;
    }
    const { rank, first, last } = bar;
    const shown = (ns) => `${formatTime(ns)} (${formatShare(ns, this.finish[rank])})`;
    showTooltip(event, `Rank ${rank}${last > first ? `, the slowest of ${first}-${last}` : ""}`, [
      ["finish", formatTime(this.finish[rank])],
      ...this.parts.map(([, meaning, time]) => [meaning, shown(time(rank))]),
      ["hidden behind compute", shown(this.ranks.hidden_comm_ns[rank])],
    ]);
  }
}
