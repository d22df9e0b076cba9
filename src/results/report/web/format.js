/* exported formatTime, formatTick, formatBytes, formatBandwidth, formatShare, counted, ticks */

/** @type {Array<Array<number|string>>} Nanoseconds in the unit, and its name. */
const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

/**
 * @param {number} value
 * @returns {string} About four significant digits.
 */
function significant(value) {
  return Math.abs(value) >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(4)));
}

/**
 * @param {number} ns
 * @returns {Array<number|string>}
 */
function timeUnit(ns) {
  return TIME_UNITS.find(([size]) => Math.abs(ns) >= size) || TIME_UNITS[3];
}

/**
 * @param {number} ns
 * @returns {string}
 */
function formatTime(ns) {
  const [size, unit] = timeUnit(ns);
  return `${significant(ns / size)} ${unit}`;
}

/**
 * @param {number} ns
 * @param {number} step The least difference that the text must show.
 * @param {number} largest Chooses the unit, so that one axis has one.
 * @returns {string}
 */
function formatTick(ns, step, largest) {
  const [size, unit] = timeUnit(largest);
  const digits = Math.min(12, Math.max(0, Math.ceil(-Math.log10(step / size) - 1e-9)));
  return `${(ns / size).toFixed(digits)} ${unit}`;
}

/**
 * @param {number} bytes
 * @returns {string}
 */
function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${significant(bytes / 1024 ** power)} ${units[power]}`;
}

/**
 * @param {number} gigabytesPerSecond
 * @returns {string}
 */
function formatBandwidth(gigabytesPerSecond) {
  return `${significant(gigabytesPerSecond)} GB/s`;
}

/**
 * @param {number} part
 * @param {number} whole
 * @returns {string}
 */
function formatShare(part, whole) {
  return `${(whole > 0 ? 100 * part / whole : 0).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} [plural]
 * @returns {string}
 */
function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

/**
 * Round values for an axis.
 * @param {number} from
 * @param {number} to
 * @param {number} most
 * @returns {{step: number, values: number[]}}
 */
function ticks(from, to, most) {
  const rough = (to - from) / Math.max(most, 1) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= rough) || 10);
  const first = Math.ceil(from / step);
  const length = Math.max(0, Math.floor(to / step) - first + 1);
  return { step, values: Array.from({ length }, (_, i) => (first + i) * step) };
}
