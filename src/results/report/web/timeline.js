/* global AXIS_HEIGHT, BoxPainter, GUTTER, Tracks, card, colour, counted, el, firstEndingAfter,
   fitText, formatBytes, formatTick, formatTime, hideTooltip, legend, onRestyle, prepareCanvas,
   showTooltip, toggle */
/* exported Timeline */

const CRITICAL_HEIGHT = 28;
const TOP = AXIS_HEIGHT + CRITICAL_HEIGHT;
const TALLEST_TIMELINE = 660;
/** More arrows than this would hide the boxes, so they appear on zooming in. */
const MOST_ARROWS = 60;

/** All ranks on one canvas, under the axis and the critical path, which do not scroll. */
class Timeline {
  /**
   * @param {Object} data
   * @param {View} view
   */
  constructor(data, view) {
    this.view = view;
    this.tracks = new Tracks(data);
    this.messages = [...this.tracks.flows.values()]
      .map((ends) => ["isSend", "isReceive"].map((is) => ends.find((box) => box.label.kind[is])))
      .filter(([send, receive]) => send && receive);
    /** @type {?Box} */
    this.hovered = null;
    /** @type {Box[]} */
    this.matches = [];
    this.match = -1;
    this.onlyCritical = false;

    this.canvas = el("canvas", {
      id: "timeline-canvas", tabindex: 0, role: "img", "aria-label": "Timeline of the ranks",
      click: (event) => this.foldAt(event),
      dblclick: (event) => this.zoomTo(this.boxAt(event)),
      pointerleave: () => this.setHovered(null),
    });
    this.spacer = el("div");
    this.scroller = el("div", { class: "scroller gutter", scroll: () => view.redraw() },
      this.canvas, this.spacer);
    this.query = el("input", {
      id: "search", type: "search", placeholder: "Search names", "aria-label": "Search",
      input: () => this.search(),
      keydown: (event) => event.key === "Enter" && this.goToMatch(event.shiftKey ? -1 : 1),
    });
    this.found = el("span", { id: "matches", class: "small", role: "status" });
    this.range = el("span", { id: "range", class: "small" });
    view.control(this.canvas, (event) => this.hover(event), this.scroller);
    view.listeners.push(() => this.draw());
    onRestyle(() => this.draw());
  }

  /**
   * @param {string[]} notes
   * @returns {HTMLElement}
   */
  card(notes) {
    const { tracks, view } = this;
    const hasLanes = tracks.rows.some((row) => row.lane);
    tracks.showLanes = true;
    tracks.layOut();
    tracks.showLanes = tracks.height <= TALLEST_TIMELINE - TOP;
    const showLanes = (on) => {
      tracks.showLanes = on;
      this.search();
    };
    const fadeOthers = (on) => {
      this.onlyCritical = on;
      view.redraw();
    };
    const button = (text, label, click) => el("button", { "aria-label": label, click }, text);
    const controls = [
      this.found, this.query,
      el("span", { class: "buttons" }, toggle("Critical path", false, fadeOthers),
        hasLanes && toggle("Plan steps", tracks.showLanes, showLanes)),
      el("span", { class: "buttons" }, button("−", "Zoom out", () => view.zoom(0.5)),
        button("+", "Zoom in", () => view.zoom(2)), button("Fit", "Fit", () => view.reset())),
    ];
    const used = new Set(["waiting", "ink", ...tracks.labels.map((label) => label.kind.colour)]);
    const key = legend([
      ["compute", "compute"], ["cpu", "CPU"], ["collective", "collective"],
      ["p2p", "send, receive"], ["memory", "remote memory"], ["transfer", "plan: transfer"],
      ["idle", "plan: local work"], ["waiting", "waiting"], ["ink", "critical path"],
    ].filter(([name]) => used.has(name)));
    key.style.marginRight = "auto";
    const help = "Scroll to zoom, drag to pan, double-click to fit a box. Enter finds a match.";
    return card("Timeline", controls, this.scroller, el("div", { class: "bar" }, key, this.range),
      el("div", { class: "small" }, ...[help, ...notes].map((text) => el("p", {}, text))));
  }

  /**
   * @param {Row} row
   * @returns {number} On the canvas.
   */
  topOf(row) {
    return row.group ? TOP + row.y - this.scroller.scrollTop : AXIS_HEIGHT;
  }

  draw() {
    const { tracks, view } = this;
    tracks.layOut();
    const height = Math.min(TOP + tracks.height, TALLEST_TIMELINE);
    this.spacer.style.height = `${TOP + tracks.height - height}px`;
    const context = prepareCanvas(this.canvas, height);
    const searching = this.query.value.trim() !== "";
    const isChosen = (box) =>
      (!searching || box.label.found) && (!this.onlyCritical || box.critical);
    const painter = new BoxPainter(context, view, searching || this.onlyCritical ? isChosen : null);

    view.drawAxis(context, height);
    this.drawName(context, "Critical path", 0, AXIS_HEIGHT + 13, true);
    painter.drawRow(tracks.critical, AXIS_HEIGHT, CRITICAL_HEIGHT);
    context.beginPath();
    context.rect(0, TOP, painter.scale.width, height);
    context.clip();
    for (const row of tracks.rows) {
      const y = this.topOf(row);
      if (row.y < 0 || y + row.height < TOP || y > height) {
        continue;
      }
      if (row.isHeading) {
        this.drawHeading(context, row, y);
      } else {
        this.drawName(context, row.name, row.lane ? 32 : 20, y + row.height / 2, false);
        painter.drawRow(row, y, row.height);
      }
    }
    context.beginPath();
    context.rect(GUTTER, 0, painter.scale.width, height);
    context.clip();
    this.drawConnections(painter);
    const shown = (time) => formatTick(time, view.span / 100, view.to);
    this.range.textContent = `${shown(view.from)} to ${shown(view.to)}`;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {string} name
   * @param {number} x
   * @param {number} y
   * @param {boolean} strong
   */
  drawName(context, name, x, y, strong) {
    context.save();
    context.font = strong ? `bold ${context.font}` : context.font;
    context.fillStyle = colour(strong ? "ink" : "soft");
    context.fillText(fitText(context, name, GUTTER - x - 8), x, y);
    context.restore();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Row} row
   * @param {number} y
   */
  drawHeading(context, { name, group, height }, y) {
    const middle = y + height / 2;
    context.fillStyle = colour("band");
    context.fillRect(0, y + 1, this.canvas.clientWidth, height - 2);
    context.fillStyle = colour("soft");
    context.beginPath();
    const corners = group.open ? [[5, -2], [13, -2], [9, 3]] : [[7, -4], [12, 0], [7, 4]];
    corners.forEach(([x, down]) => context.lineTo(x, middle + down));
    context.fill();
    if (group.count > 1) {
      context.fillText(`stands for ${counted(group.count, "rank")}: ${group.members}`,
        GUTTER + 5, middle);
    }
    this.drawName(context, name, 20, middle, true);
  }

  /** @param {BoxPainter} painter */
  drawConnections(painter) {
    const { view, hovered } = this;
    const isShown = (box) => box.row.y >= 0;
    const middleOf = ({ row }) => this.topOf(row) + row.height / 2;
    const inView = this.messages.filter(([send, receive]) =>
      receive.end >= view.from && send.start <= view.to && isShown(send) && isShown(receive));
    for (const [send, receive] of inView) {
      const strong = hovered === send || hovered === receive;
      if (strong || inView.length <= MOST_ARROWS) {
        painter.arrow([send.start, middleOf(send)], [receive.end, middleOf(receive)], strong);
      }
    }
    const peers = (hovered && this.tracks.flows.get(hovered.flow)) || [];
    const outlined = [hovered, this.matches[this.match], ...peers].filter(Boolean);
    for (const box of outlined.filter(isShown)) {
      painter.outline(box, this.topOf(box.row), box.row.height);
    }
  }

  /**
   * @param {MouseEvent} event
   * @returns {?Row}
   */
  rowAt({ offsetY }) {
    if (offsetY < TOP) {
      return offsetY >= AXIS_HEIGHT ? this.tracks.critical : null;
    }
    const y = offsetY - TOP + this.scroller.scrollTop;
    return this.tracks.rows.find((row) => row.y >= 0 && y >= row.y && y < row.y + row.height);
  }

  /**
   * @param {MouseEvent} event
   * @returns {?Box} The one under the pointer, or else within two pixels of it.
   */
  boxAt(event) {
    const row = this.rowAt(event);
    const { time } = this.view.scale(this.canvas);
    const within = (pixels) => {
      const box = row.boxes[firstEndingAfter(row.boxes, time(event.offsetX - pixels))];
      return box && box.from <= time(event.offsetX + pixels) ? box : null;
    };
    return row && event.offsetX >= GUTTER ? within(0) || within(2) : null;
  }

  /** @param {?Box} box */
  setHovered(box) {
    if (box !== this.hovered) {
      this.hovered = box;
      this.view.redraw();
    }
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.boxAt(event);
    this.setHovered(box);
    if (!box) {
      hideTooltip();
      return;
    }
    const { label, row, count } = box;
    const length = box.end - box.start;
    const isOne = count === 1;
    showTooltip(event, isOne ? label.name : `${count} events; the longest is ${label.name}`, [
      ["Kind", label.collective && !label.kind.isStep ? label.collective : label.kind.name],
      ["Rank", String(row.group ? row.group.rank : label.rank)],
      ["Node", isOne && String(box.node)],
      ["Start", formatTick(box.start, Math.max(length, 1) / 100, box.end)],
      ["Duration", formatTime(length)],
      ["Waited", box.waited > 0 && formatTime(box.waited)],
      ["Size", isOne && label.bytes >= 0 && formatBytes(label.bytes)],
      [label.kind.isReceive ? "From" : "Peer", label.peer >= 0 && `rank ${label.peer}`],
      ["Communicator", label.communicator],
      ["Plan", label.algorithm],
      ["Step", label.step >= 0 && String(label.step)],
      ["Critical path", box.critical && "yes"],
    ]);
  }

  /** @param {MouseEvent} event */
  foldAt(event) {
    const row = this.rowAt(event);
    if (row && row.isHeading && event.offsetX < GUTTER) {
      row.group.open = !row.group.open;
      this.view.redraw();
    }
  }

  /**
   * @param {?Box} box
   * @param {number} [margin] On each side, as a share of its length.
   */
  zoomTo(box, margin = 0.1) {
    if (box) {
      const length = box.end - box.start;
      this.view.show(box.start - margin * length, (1 + 2 * margin) * length);
    }
  }

  search() {
    this.matches = this.tracks.search(this.query.value);
    this.match = -1;
    const total = this.matches.reduce((sum, box) => sum + box.end - box.start, 0);
    this.found.textContent = this.query.value.trim() &&
      counted(this.matches.length, "match", "matches") + (total ? `, ${formatTime(total)}` : "");
    this.view.redraw();
  }

  /** @param {number} direction 1 or -1. */
  goToMatch(direction) {
    const { length } = this.matches;
    if (length === 0) {
      return;
    }
    this.match = (Math.max(this.match, -Math.max(direction, 0)) + direction + length) % length;
    const box = this.matches[this.match];
    this.found.textContent = `${this.match + 1} of ${counted(length, "match", "matches")}`;
    box.row.group.open = true;
    this.draw();
    this.scroller.scrollTop = box.row.y - (this.scroller.clientHeight - TOP) / 2;
    this.zoomTo(box, 1.5);
  }
}
