/* global card, counted, el, formatShare, formatTime, legend, meter, partBar, partColour,
   PART_WORDS, table, tiles */
/* exported jobsCard, jobsHeadline, slowdownCard */

// What a report of several jobs opens with: when each ran, and what they cost each other.

/**
 * @param {Object} job
 * @returns {number} In nanoseconds, against running alone.
 */
function lostTime(job) {
  return job.finish_ns - job.start_ns - job.alone_ns;
}

/**
 * @param {number} factor
 * @returns {string}
 */
function formatSlowdown(factor) {
  return `${factor.toFixed(3)}×`;
}

/**
 * @param {Object[]} jobs
 * @param {number} finishNs
 * @returns {HTMLElement}
 */
function jobsHeadline(jobs, finishNs) {
  const worst = jobs.reduce((a, b) => (b.slowdown > a.slowdown ? b : a));
  const sum = (of) => jobs.reduce((total, job) => total + job.ranks * of(job), 0);
  return tiles([
    ["Finish", formatTime(finishNs), `of the last of ${counted(jobs.length, "job")}`],
    ["Worst slowdown", formatSlowdown(worst.slowdown),
      worst.slowdown > 1 ? `${worst.name}, against running alone` : "no job holds up another"],
    ["GPU time lost", formatShare(sum(lostTime), sum((job) => job.finish_ns - job.start_ns)),
      "to the other jobs"],
  ]);
}

/**
 * @param {Object[]} jobs
 * @param {number} finishNs
 * @returns {HTMLElement}
 */
function jobsCard(jobs, finishNs) {
  const span = (job) => {
    const length = job.finish_ns - job.start_ns;
    const [left, width] = [job.start_ns, length].map((ns) => 100 * ns / finishNs);
    const style = `margin-left: ${left}%; width: ${width}%`;
    return el("div", { class: "job-span" }, el("div", { style }, partBar(job.breakdown, length)));
  };
  const parts = new Set(jobs.flatMap((job) => job.breakdown.map(({ part }) => part)));
  const remark = "each bar runs from a job's start to its finish, divided as its mean rank's time";
  return card("Jobs", [el("span", { class: "small" }, remark)], table([
    { name: "Job", value: (job) => job.name },
    { name: "GPUs", value: (job) => job.gpus },
    { name: "Ranks", value: (job) => job.first_rank, show: (first) => {
      const { ranks } = jobs.find((job) => job.first_rank === first);
      return `${first}-${first + ranks - 1}`;
    } },
    { name: "Time", value: (job) => job.finish_ns - job.start_ns, show: formatTime },
    { name: "Alone", value: (job) => job.alone_ns, show: formatTime },
    { name: "Slowdown", value: (job) => job.slowdown, show: formatSlowdown },
    { name: "When", value: (job) => jobs.indexOf(job), show: (index) => span(jobs[index]) },
  ], jobs), legend([...parts].map((part) => [partColour(part), PART_WORDS.get(part) || part])));
}

/**
 * @param {Object[]} jobs
 * @returns {HTMLElement|false}
 */
function slowdownCard(jobs) {
  const rowsOf = (key) => jobs.flatMap((job) => job[key].map((row) => ({ ...row, victim: job })));
  const most = Math.max(...jobs.map(lostTime));
  const lost = {
    name: "Lost", value: (row) => row.delay_ns, show: (ns) => meter(formatTime(ns), ns / most),
  };
  const victim = { name: "Job", value: (row) => row.victim.name };
  return rowsOf("slowed_by").length > 0 && el("div", { class: "columns" },
    card("Who slows whom", [], table([victim, { name: "Slowed by", value: (row) => row.job }, lost],
      rowsOf("slowed_by"))),
    card("Where they meet", [], table([victim,
      { name: "Link", value: (row) => row.link.replace(" -> ", " → ") },
      { name: "Shared with", value: (row) => row.jobs.join(", ") }, lost], rowsOf("slowed_at"))));
}
