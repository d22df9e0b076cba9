/* exported DATA, el, svg, colour, inkOn, onRestyle, prepareCanvas, showTooltip, hideTooltip,
   card, tiles, legend, toggle, chooser, table, meter, showPage */

// What all reports are built from. Text only ever enters the page as text nodes.

const DATA = JSON.parse(document.getElementById("data").textContent);

/** @typedef {Node|string|null|false} Child */

/**
 * @param {Element} element
 * @param {Object<string, *>} attributes A function becomes the listener of that event.
 * @param {Child[]} children
 * @returns {Element}
 */
function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else {
      element.setAttribute(name, value);
    }
  }
  element.append(...children.filter(Boolean));
  return element;
}

/**
 * @param {string} tag
 * @param {Object<string, *>} [attributes]
 * @param {...Child} children
 * @returns {HTMLElement}
 */
function el(tag, attributes = {}, ...children) {
  return fillElement(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Object<string, *>} [attributes]
 * @param {...Child} children
 * @returns {SVGElement}
 */
function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fillElement(element, attributes, children);
}

/** @type {Map<string, string>} */
const colours = new Map();

/**
 * @param {string} name A custom property of the style sheet, without its dashes.
 * @returns {string}
 */
function colour(name) {
  if (!colours.has(name)) {
    const style = getComputedStyle(document.documentElement);
    colours.set(name, style.getPropertyValue(`--${name}`).trim());
  }
  return colours.get(name);
}

/**
 * @param {string} name
 * @returns {string} A colour for text on that one.
 */
function inkOn(name) {
  return name === "compute" ? "#ffffff" : "#10151c";
}

/** @type {Array<function(): void>} */
const drawings = [];

/** @param {function(): void} draw Called at first, and when the theme or the width changes. */
function onRestyle(draw) {
  drawings.push(draw);
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  document.getElementById("theme").textContent = dark ? "Light theme" : "Dark theme";
  colours.clear();
  drawings.forEach((draw) => draw());
}

/**
 * Sizes a canvas for the screen's pixels, which clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 * @returns {CanvasRenderingContext2D} In CSS pixels.
 */
function prepareCanvas(canvas, height) {
  const ratio = window.devicePixelRatio || 1;
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * ratio);
  canvas.height = Math.round(height * ratio);
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  context.font = `11.5px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

/**
 * @param {MouseEvent} event
 * @param {string} title
 * @param {Array<Array<string|false|null>>} facts Names and values; empty values are left out.
 */
function showTooltip(event, title, facts) {
  const tooltip = document.getElementById("tooltip");
  const list = el("dl");
  for (const [name, value] of facts.filter((fact) => fact[1])) {
    list.append(el("dt", {}, name), el("dd", {}, value));
  }
  tooltip.replaceChildren(el("strong", {}, title), list);
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const beside = (at, size, room) => Math.max(0, at + 22 + size > room ? at - 14 - size : at + 14);
  tooltip.style.left = `${beside(event.clientX, width, window.innerWidth)}px`;
  tooltip.style.top = `${beside(event.clientY, height, window.innerHeight)}px`;
}

function hideTooltip() {
  document.getElementById("tooltip").hidden = true;
}

/**
 * @param {string} title
 * @param {Child[]} controls These go beside the title.
 * @param {...Child} content
 * @returns {HTMLElement}
 */
function card(title, controls, ...content) {
  const bar = el("div", { class: "bar" }, el("h2", {}, title), ...controls);
  return el("section", { class: "card" }, bar, ...content);
}

/**
 * @param {Array<string[]>} figures A name, a value and a remark each.
 * @returns {HTMLElement}
 */
function tiles(figures) {
  const small = (text) => el("div", { class: "small" }, text);
  return el("div", { class: "tiles" }, ...figures.map(([name, value, remark]) =>
    el("div", { class: "tile" }, small(name), el("strong", {}, value), small(remark))));
}

/**
 * @param {Array<string[]>} entries A colour, its meaning and perhaps a figure.
 * @returns {HTMLElement}
 */
function legend(entries) {
  return el("div", { class: "legend" }, ...entries.map(([name, meaning, figure]) => el("span", {},
    el("i", { class: `swatch ${name}`, style: `background: var(--${name})` }),
    meaning, figure && el("span", { class: "soft" }, figure))));
}

/**
 * @param {string} label
 * @param {boolean} pressed
 * @param {function(boolean): void} change
 * @returns {HTMLElement}
 */
function toggle(label, pressed, change) {
  const click = (event) => {
    pressed = !pressed;
    event.target.setAttribute("aria-pressed", pressed);
    change(pressed);
  };
  return el("button", { "aria-pressed": pressed, click }, label);
}

/**
 * Buttons of which one is pressed: at first, the first.
 * @param {string[]} labels
 * @param {function(number): void} choose
 * @returns {HTMLElement}
 */
function chooser(labels, choose) {
  const buttons = labels.map((label, index) => {
    const click = () => {
      buttons.forEach((button, other) => button.setAttribute("aria-pressed", other === index));
      choose(index);
    };
    return el("button", { "aria-pressed": index === 0, click }, label);
  });
  return el("span", { class: "buttons" }, ...buttons);
}

/**
 * @param {string} text
 * @param {number} share From 0 to 1.
 * @returns {HTMLElement}
 */
function meter(text, share) {
  const fill = el("span", { style: `width: ${100 * Math.min(share || 0, 1)}%` });
  return el("span", {}, text, el("span", { class: "meter" }, fill));
}

/**
 * @typedef {Object} Column
 * @property {string} name
 * @property {function(Object): (number|string|null)} value Sorts the rows.
 * @property {function(number): Child} [show] Without it, the value is text.
 */

/**
 * A table that a click on a heading sorts. It adds rows as it is scrolled.
 * @param {Column[]} columns
 * @param {Object[]} rows
 * @returns {HTMLElement}
 */
function table(columns, rows) {
  const sorted = rows.slice();
  const body = el("tbody");
  const cell = ({ value, show }, row) => (show
    ? el("td", {}, value(row) === null ? "–" : show(value(row)))
    : el("td", { class: "text", title: value(row) }, value(row)));
  const addRows = () => body.append(...sorted.slice(body.rows.length, body.rows.length + 100)
    .map((row) => el("tr", {}, ...columns.map((column) => cell(column, row)))));
  const headings = columns.map(({ name, value, show }, index) => {
    const click = () => {
      const was = headings[index].getAttribute("aria-sort");
      const sign = (was ? was === "ascending" : show) ? -1 : 1;
      headings.forEach((heading) => heading.removeAttribute("aria-sort"));
      headings[index].setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
      sorted.sort((a, b) => sign * (show
        ? value(a) - value(b) : value(a).localeCompare(value(b), "en", { numeric: true })));
      body.replaceChildren();
      addRows();
    };
    const keydown = (event) => event.key === "Enter" && click();
    return el("th", { class: show ? "" : "text", tabindex: 0, click, keydown }, name);
  });
  const scroll = ({ target }) => {
    if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) {
      addRows();
    }
  };
  addRows();
  return el("div", { class: "table", scroll },
    el("table", {}, el("thead", {}, el("tr", {}, ...headings)), body));
}

/**
 * @param {string} title
 * @param {string} subtitle
 * @param {HTMLElement} headline
 * @param {...Child} sections
 */
function showPage(title, subtitle, headline, ...sections) {
  document.title = `${title} · Rankcast`;
  const click = () => setTheme(document.documentElement.dataset.theme !== "dark");
  const header = el("header", {},
    el("div", {}, el("div", { class: "brand" }, "RANKCAST"), el("h1", {}, title),
      el("p", { class: "soft" }, subtitle)),
    el("button", { id: "theme", click }));
  const warnings = DATA.warnings.length > 0 && el("section", { class: "card warnings" },
    el("h2", {}, "Warnings"), el("ul", {}, ...DATA.warnings.map((text) => el("li", {}, text))));
  fillElement(document.getElementById("page"), {}, [header, headline, warnings, ...sections]);

  const prefersDark = window.matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
  window.addEventListener("resize", () => drawings.forEach((draw) => draw()));
  setTheme(prefersDark.matches);
  document.body.dataset.ready = "true";
}
