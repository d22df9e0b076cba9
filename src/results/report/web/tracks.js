/* exported KINDS, Tracks, firstEndingAfter */

/** In the order of SliceKind. */
const KINDS = [
  { name: "compute", colour: "compute" },
  { name: "CPU", colour: "cpu" },
  { name: "collective", colour: "collective" },
  { name: "send", colour: "p2p", isSend: true },
  { name: "receive", colour: "p2p", isReceive: true },
  { name: "remote memory", colour: "memory" },
  { name: "transfer of a plan", colour: "transfer", isStep: true },
  { name: "launch, copy or reduction of a plan", colour: "idle", isStep: true },
  { name: "wait in a plan", colour: "waiting", isStep: true },
];

/**
 * What many boxes share. A number is -1 and a text is empty if it does not apply.
 * @typedef {{kind: Object, name: string, collective: string, communicator: string,
 *   algorithm: string, bytes: number, peer: number, step: number, rank: number,
 *   found: boolean}} Label
 */

/**
 * Times are nanoseconds. Its waiting is drawn from `from`, after the box before it.
 * @typedef {{from: number, start: number, end: number, waited: number, label: Label, node: number,
 *   flow: number, count: number, row: Row, critical: boolean}} Box
 */

/**
 * A track, or the heading of a group of ranks. `y` is -1 while it is hidden.
 * @typedef {{name: string, group: ?Object, boxes: Box[], isHeading: boolean, lane: boolean,
 *   y: number, height: number}} Row
 */

/**
 * @param {Box[]} boxes In the order of time.
 * @param {number} time
 * @returns {number} An index, or the length.
 */
function firstEndingAfter(boxes, time) {
  let low = 0;
  let high = boxes.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (boxes[middle].end < time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/** The rows of the timeline, unpacked from the report's data. */
class Tracks {
  /** @param {Object} data */
  constructor(data) {
    const text = (index) => data.strings[index] || "";
    /** @type {Label[]} */
    this.labels = data.labels.map(
      ([kind, name, collective, communicator, algorithm, bytes, peer, step, rank]) => ({
        kind: KINDS[kind], name: text(name), collective: text(collective),
        communicator: text(communicator), algorithm: text(algorithm), bytes, peer, step, rank,
        found: false,
      }));
    /** @type {Map<number, Box[]>} The ends of each message, and the members of each collective. */
    this.flows = new Map();
    this.critical = this.unpack({ name: "Critical path", boxes: data.critical }, null);
    this.groups = data.groups.map((group) => ({ ...group, open: true }));
    /** @type {Row[]} */
    this.rows = [];
    this.groups.forEach((group, index) => {
      const tracks = data.tracks[index].map((track) => this.unpack(track, group));
      // A track that only holds the overlap of the one above it goes unnamed.
      const original = data.tracks[index];
      tracks.filter((_, i) => i > 0 && original[i].name === original[i - 1].name)
        .forEach((track) => { track.name = ""; });
      this.rows.push({ name: group.name, group, boxes: [], isHeading: true }, ...tracks);
    });
    this.markCritical();
    this.showLanes = false;
    this.height = 0;
  }

  /**
   * @param {{name: string, lane: boolean, boxes: number[]}} track
   * @param {?Object} group
   * @returns {Row}
   */
  unpack(track, group) {
    const row = { name: track.name, lane: Boolean(track.lane), group, boxes: [], isHeading: false };
    let picoseconds = 0;
    for (let i = 0; i < track.boxes.length; i += 7) {
      const [gap, length, wait, label, node, flow, count] = track.boxes.slice(i, i + 7);
      const start = picoseconds + gap;
      picoseconds = start + length;
      const box = {
        from: (start - Math.min(gap, wait)) / 1e3, start: start / 1e3, end: picoseconds / 1e3,
        waited: wait / 1e3, label: this.labels[label], node, flow, count, row, critical: !group,
      };
      row.boxes.push(box);
      if (flow && !row.lane) {
        this.flows.set(flow, (this.flows.get(flow) || []).concat(box));
      }
    }
    return row;
  }

  /** A message or collective on the path is marked on all its ranks. */
  markCritical() {
    const keys = new Set(this.critical.boxes.map((b) => `${b.label.rank} ${b.node} ${b.end}`));
    const ranks = new Set(this.critical.boxes.map((box) => box.label.rank));
    for (const row of this.rows.filter(({ lane, group }) => !lane && ranks.has(group.rank))) {
      for (const box of row.boxes.filter((b) => keys.has(`${row.group.rank} ${b.node} ${b.end}`))) {
        (this.flows.get(box.flow) || [box]).forEach((end) => { end.critical = true; });
      }
    }
  }

  /** Sets each row's place, and the total height. */
  layOut() {
    this.height = 0;
    for (const row of this.rows) {
      const shown = row.isHeading || (row.group.open && (!row.lane || this.showLanes));
      row.height = row.isHeading ? 22 : row.lane ? 15 : 22;
      row.y = shown ? this.height : -1;
      this.height += shown ? row.height : 0;
    }
  }

  /**
   * Marks the labels that hold the text, in any case.
   * @param {string} query
   * @returns {Box[]} Their boxes, in the order of time.
   */
  search(query) {
    const wanted = query.trim().toLowerCase();
    for (const label of this.labels) {
      const texts = [label.name, label.collective, label.communicator, label.algorithm];
      label.found = wanted !== "" && texts.some((text) => text.toLowerCase().includes(wanted));
    }
    const rows = this.rows.filter((row) => !row.lane || this.showLanes);
    return [].concat(...rows.map((row) => row.boxes.filter((box) => box.label.found)))
      .sort((a, b) => a.start - b.start);
  }
}
