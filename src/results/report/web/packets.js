/* global DATA, HeatMap, card, counted, el, formatBytes, formatShare, formatTime, meter, table,
   tiles */
/* exported packetCards */

// What the packet model saw.

/**
 * @param {string} port
 * @returns {string}
 */
function portName(port) {
  return port.replace(" -> ", " → ");
}

/**
 * @param {Object} packets
 * @returns {HTMLElement}
 */
function packetTiles(packets) {
  const times = packets.message_times;
  const count = (value) => value.toLocaleString("en");
  return tiles([
    ["Pauses", count(packets.pauses), `protocol ${packets.protocol}`],
    ["Marks", count(packets.marks), `congestion control ${packets.congestion_control}`],
    ["Drops and trims", count(packets.drops + packets.trims),
      `${counted(packets.resent, "packet")} sent again`],
    ["Median message", formatTime(times.median_ns), `of ${counted(times.count, "message")}`],
    ["Slowest message", formatTime(times.max_ns), `99% within ${formatTime(times.p99_ns)}`],
  ]);
}

/**
 * @param {Object[]} ports
 * @returns {HTMLElement}
 */
function congestedPortsCard(ports) {
  const count = (value) => value.toLocaleString("en");
  return card("Congested ports", [], table([
    { name: "Port", value: (row) => portName(row.port) },
    { name: "Longest queue", value: (row) => row.peak_queue_bytes, show: formatBytes },
    { name: "Marks", value: (row) => row.marks, show: count },
    { name: "Lost", value: (row) => row.drops + row.trims, show: count },
    { name: "Pauses caused", value: (row) => row.pauses_caused, show: count },
  ], ports));
}

/**
 * @param {Object[]} ports
 * @returns {HTMLElement}
 */
function pausedPortsCard(ports) {
  const time = (ns) => meter(formatTime(ns), ns / DATA.finish_ns);
  return card("Paused ports", [], table([
    { name: "Port", value: (row) => portName(row.port) },
    { name: "Because of", value: (row) => portName(row.cause) },
    { name: "Paused", value: (row) => row.paused_ns, show: time },
  ], ports));
}

/**
 * @param {View} view
 * @returns {Child[]} Nothing unless packets crossed the fabric.
 */
function packetCards(view) {
  const { packets, port_heat: heat } = DATA;
  if (!packets || packets.message_times.count === 0) {
    return [];
  }
  const bytes = (share) => formatBytes(Math.round(share * heat.queues.peak_bytes));
  return [
    packetTiles(packets),
    heat.queues.rows.length > 0 && new HeatMap(heat.queues, view,
      { id: "queue-canvas", title: "Queues", value: "Queue", show: bytes, of: "" }).card(),
    heat.pauses.rows.length > 0 && new HeatMap(heat.pauses, view, {
      id: "pause-canvas", title: "Pauses", value: "Paused", of: " of the time",
      show: (share) => formatShare(share, 1),
    }).card(),
    el("div", { class: "columns" },
      packets.congested_ports.length > 0 && congestedPortsCard(packets.congested_ports),
      packets.paused_ports.length > 0 && pausedPortsCard(packets.paused_ports)),
  ];
}
