/* global colour, formatTick, hideTooltip, ticks */
/* exported View, GUTTER, AXIS_HEIGHT, fitText */

/** The width of the names to the left of a plot. */
const GUTTER = 208;
const AXIS_HEIGHT = 24;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} width
 * @returns {string} The text, cut short to fit.
 */
function fitText(context, text, width) {
  const full = context.measureText(text).width;
  if (full <= width) {
    return text;
  }
  const kept = Math.floor(text.length * width / full) - 2;
  return kept >= 3 ? `${text.slice(0, kept)}…` : "";
}

/** The span of time, in nanoseconds, that the timeline and the heat map both show. */
class View {
  /**
   * @param {number} first
   * @param {number} last
   */
  constructor(first, last) {
    this.first = first;
    this.last = Math.max(last, first + 1);
    this.from = this.first;
    this.to = this.last;
    /** @type {Array<function(): void>} */
    this.listeners = [];
    this.frame = 0;
  }

  get span() {
    return this.to - this.from;
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  show(from, span) {
    span = Math.min(Math.max(span, 1), this.last - this.first);
    this.from = Math.min(Math.max(from, this.first), this.last - span);
    this.to = this.from + span;
    this.redraw();
  }

  /**
   * @param {number} factor Above 1 zooms in.
   * @param {number} [pivot] The share of the width that stays in place.
   */
  zoom(factor, pivot = 0.5) {
    const span = Math.max(this.span / factor, 1);
    this.show(this.from + pivot * (this.span - span), span);
  }

  reset() {
    this.show(this.first, Infinity);
  }

  /** Redraws once for any number of calls in a frame. */
  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.listeners.forEach((draw) => draw()));
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @returns {{width: number, x: function(number): number, time: function(number): number}}
   */
  scale(canvas) {
    const width = canvas.clientWidth;
    const perPixel = this.span / Math.max(width - GUTTER, 1);
    return {
      width,
      x: (time) => GUTTER + (time - this.from) / perPixel,
      time: (x) => this.from + (x - GUTTER) * perPixel,
    };
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} gridHeight How far down the lines of the ticks reach.
   */
  drawAxis(context, gridHeight) {
    const { width, x } = this.scale(context.canvas);
    const { step, values } = ticks(this.from, this.to, (width - GUTTER) / 110);
    for (const time of values) {
      const label = formatTick(time, step, this.to);
      context.fillStyle = colour("line");
      context.fillRect(Math.round(x(time)), 4, 1, gridHeight - 4);
      context.fillStyle = colour("soft");
      if (x(time) + 5 + context.measureText(label).width < width) {
        context.fillText(label, x(time) + 5, AXIS_HEIGHT / 2);
      }
    }
  }

  /**
   * Lets the pointer and the keys zoom and pan a canvas.
   * @param {HTMLCanvasElement} canvas
   * @param {function(MouseEvent): void} hover
   * @param {HTMLElement} [scroller] What dragging up and down scrolls.
   */
  control(canvas, hover, scroller) {
    const share = (pixels) => pixels / (canvas.clientWidth - GUTTER);
    const pan = (part) => this.show(this.from + part * this.span, this.span);
    canvas.addEventListener("wheel", (event) => {
      const isWhole = this.span >= this.last - this.first;
      const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      // The wheel still scrolls the page over the names, and when there is no zoom left to undo.
      if (event.offsetX < GUTTER || (isWhole && event.deltaY > 0 && !event.ctrlKey)) {
        return;
      }
      event.preventDefault();
      hideTooltip();
      const pixels = event.deltaY * (event.deltaMode === 0 ? 1 : 30);
      if (sideways) {
        pan(share(event.deltaX));
      } else {
        this.zoom(Math.exp(-pixels / 300), share(event.offsetX - GUTTER));
      }
    }, { passive: false });

    let grip = null;
    canvas.addEventListener("pointerdown", (event) => {
      grip = event;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("lostpointercapture", () => { grip = null; });
    canvas.addEventListener("pointerleave", hideTooltip);
    canvas.addEventListener("pointermove", (event) => {
      if (!grip) {
        hover(event);
        return;
      }
      hideTooltip();
      pan(share(grip.clientX - event.clientX));
      if (scroller) {
        scroller.scrollTop += grip.clientY - event.clientY;
      }
      grip = event;
    });

    const keys = [
      [["w", "+", "="], () => this.zoom(1.5)],
      [["s", "-"], () => this.zoom(1 / 1.5)],
      [["a", "ArrowLeft"], () => pan(-0.15)],
      [["d", "ArrowRight"], () => pan(0.15)],
      [["0"], () => this.reset()],
    ];
    canvas.addEventListener("keydown", (event) => {
      const binding = keys.find(([names]) => names.includes(event.key));
      if (binding && !event.ctrlKey && !event.metaKey) {
        event.preventDefault();
        binding[1]();
      }
    });
  }
}
