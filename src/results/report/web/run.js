/* global DATA, HeatMap, RankChart, Timeline, View, adviceCard, budgetTiles, card, chooser, counted,
   el, formatBandwidth, formatBytes, formatShare, formatTime, jobsCard, jobsHeadline, legend,
   memoryCard, meter, packetCards, showPage, slowdownCard, stepCard, table, tiles */

// The report of a run.

const FINISH = DATA.finish_ns;

/**
 * @param {number} ns
 * @returns {HTMLElement}
 */
function timeMeter(ns) {
  return meter(formatTime(ns), ns / FINISH);
}

/** @returns {HTMLElement} */
function headline() {
  const free = DATA.free_network_ns;
  return tiles([
    ["Step time", formatTime(FINISH), "until the last rank finishes"],
    ...budgetTiles(DATA.training || {}),
    free === null
      ? ["With a free network", "–", "ask with --free-network always"]
      : ["With a free network", formatTime(free),
        `a faster one saves at most ${formatShare(Math.max(FINISH - free, 0), FINISH)}`],
  ]);
}

/** @returns {HTMLElement} */
function criticalPathCard() {
  const parts = [
    ["compute", "compute"], ["cpu", "CPU"], ["collective", "collectives"],
    ["p2p", "point to point"], ["memory", "remote memory"], ["idle", "idle"],
  ].map(([name, meaning]) => [name, meaning, DATA.critical_path[`${name}_ns`]])
    .filter((part) => part[2] > 0);
  const key = legend(parts.map(([name, meaning, ns]) =>
    [name, meaning, `${formatTime(ns)} · ${formatShare(ns, FINISH)}`]));
  const split = el("div", { class: "split" }, ...parts.map(([name, , ns]) =>
    el("div", { style: `flex: ${1000 * ns / FINISH}; background: var(--${name})` })));
  return card("Critical path", [key], split);
}

/**
 * @param {boolean} byType
 * @returns {HTMLElement}
 */
function collectiveTable(byType) {
  const mean = (key) => (row) => row[key] / (row.communicators || 1);
  const count = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
  return table([
    { name: "Role", value: (row) => row.role },
    { name: "Collective", value: (row) => row.collective },
    { name: "Plan", value: (row) => row.algorithms.join(", ") },
    byType
      ? { name: "Communicators", value: (row) => row.communicators, show: count }
      : { name: "Communicator", value: (row) => row.communicator },
    { name: "Ranks", value: (row) => row.members, show: count },
    { name: "Calls", value: mean("count"), show: count },
    { name: "Data", value: mean("bytes"), show: formatBytes },
    { name: "Time", value: mean("time_ns"), show: formatTime },
    { name: "Waiting", value: mean("waiting_ns"), show: formatTime },
    { name: "Bus bandwidth", value: (row) => row.busbw_gb_s || null, show: formatBandwidth },
    { name: "On the critical path", value: (row) => row.critical_ns, show: timeMeter },
  ], byType ? DATA.collective_types : DATA.collectives);
}

/** @returns {HTMLElement} */
function collectivesCard() {
  const holder = el("div", { id: "collectives" }, collectiveTable(true));
  const choose = (index) => holder.replaceChildren(collectiveTable(index === 0));
  const { count, bytes } = DATA.messages;
  const sends = count ? ` Besides, ${counted(count, "send")} moved ${formatBytes(bytes)}.` : "";
  return card("Collectives", [chooser(["By role", "By communicator"], choose)], holder,
    el("p", { class: "small" }, `Calls, data, time and waiting are per communicator.${sends}`));
}

/** @returns {HTMLElement} */
function linksCard() {
  const shown = `${DATA.busiest_links.length} of ${counted(DATA.used_links, "link")} in use`;
  return card("Busiest links", [el("span", { class: "small" }, shown)], table([
    { name: "Link", value: (row) => row.link.replace(" -> ", " → ") },
    { name: "Bandwidth", value: (row) => row.bandwidth_gb_s, show: formatBandwidth },
    { name: "Data", value: (row) => row.bytes, show: formatBytes },
    { name: "Use", value: (row) => row.utilisation, show: (u) => meter(formatShare(u, 1), u) },
  ], DATA.busiest_links));
}

/** @returns {HTMLElement} */
function stragglersCard() {
  const collectives = (count) => counted(count, "collective");
  return card("Ranks that others wait for", [], DATA.stragglers.length === 0
    ? el("p", { class: "soft" }, "The members of every collective reach it together.")
    : table([
      { name: "Rank", value: (row) => String(row.rank) },
      { name: "Last to reach", value: (row) => row.collectives, show: collectives },
      { name: "Others waited", value: (row) => row.delay_ns, show: timeMeter },
    ], DATA.stragglers));
}

function showRun() {
  const view = new View(...DATA.window_ns);
  const hasJobs = DATA.jobs.length > 0;
  const hasCollectives = DATA.collectives.length > 0;
  const ranks = counted(DATA.ranks.compute_ns.length, "rank");
  showPage(DATA.title || "Run", `${ranks} on ${DATA.cluster}, ${DATA.network_model} network model`,
    hasJobs ? jobsHeadline(DATA.jobs, FINISH) : headline(),
    hasJobs && jobsCard(DATA.jobs, FINISH),
    slowdownCard(DATA.jobs),
    !hasJobs && DATA.breakdown.length > 0 && stepCard(DATA.breakdown, FINISH),
    DATA.training && DATA.training.memory_bytes > 0 && memoryCard(DATA.training),
    DATA.advice && adviceCard(DATA.advice, FINISH),
    criticalPathCard(),
    new Timeline(DATA, view).card(DATA.notes),
    DATA.heat.rows.length > 0 && new HeatMap(DATA.heat, view).card(),
    ...packetCards(view),
    new RankChart(DATA.ranks).card(),
    hasCollectives && collectivesCard(),
    el("div", { class: "columns" }, DATA.used_links > 0 && linksCard(),
      hasCollectives && stragglersCard()));
}

showRun();
