/* global GUTTER, colour, firstEndingAfter, fitText, inkOn */
/* exported BoxPainter, hatching */

/**
 * @param {CanvasRenderingContext2D} context
 * @returns {CanvasPattern} The stripes that stand for waiting.
 */
function hatching(context) {
  const tile = Object.assign(document.createElement("canvas"), { width: 5, height: 5 });
  const pen = tile.getContext("2d");
  pen.fillStyle = colour("waiting");
  for (let i = 0; i < 5; i++) {
    pen.fillRect(i, 4 - i, 1, 1);
  }
  return context.createPattern(tile, "repeat");
}

/** Draws the boxes of rows. Those narrower than a pixel are added up, pixel by pixel. */
class BoxPainter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {View} view
   * @param {?function(Box): boolean} isChosen If given, the other boxes fade.
   */
  constructor(context, view, isChosen) {
    this.context = context;
    this.view = view;
    this.scale = view.scale(context.canvas);
    this.isChosen = isChosen;
    this.hatching = hatching(context);
  }

  /**
   * @param {number} from
   * @param {number} to
   * @returns {number[]} The left and right of what is in view.
   */
  extent(from, to) {
    return [Math.max(this.scale.x(from), GUTTER), Math.min(this.scale.x(to), this.scale.width)];
  }

  /**
   * @param {Row} row
   * @param {number} y
   * @param {number} height
   */
  drawRow(row, y, height) {
    const band = { y: y + 2, height: height - (row.lane ? 3 : 6), marked: row.group !== null };
    let pixel = null;
    const { boxes } = row;
    for (let i = firstEndingAfter(boxes, this.view.from); i < boxes.length; i++) {
      const box = boxes[i];
      if (box.from > this.view.to) {
        break;
      }
      const faded = this.isChosen !== null && !this.isChosen(box);
      this.drawWaiting(box, band, faded);
      const [left, right] = this.extent(box.start, box.end);
      // Messages are few and short, and their arrows need something to point at.
      const { isSend, isReceive } = box.label.kind;
      if (right - left >= (isSend || isReceive ? 0 : 1)) {
        this.drawBox(box, left, Math.max(right - left, isSend || isReceive ? 2 : 1), band, faded);
      } else if (right >= left) {
        if (!pixel || pixel.x !== Math.floor(left)) {
          this.drawPixel(pixel, band);
          pixel = { x: Math.floor(left), cover: 0, weight: -1, critical: false };
        }
        const weight = right - left + (faded ? 0 : 1);
        pixel.cover += right - left;
        pixel.critical = pixel.critical || box.critical;
        if (weight > pixel.weight) {
          Object.assign(pixel, { weight, faded, colour: box.label.kind.colour });
        }
      }
    }
    this.drawPixel(pixel, band);
    this.context.globalAlpha = 1;
  }

  /**
   * @param {Box} box
   * @param {{y: number, height: number}} band
   * @param {boolean} faded
   */
  drawWaiting(box, band, faded) {
    const [left, right] = this.extent(box.from, box.start);
    if (right - left >= 0.5) {
      this.context.globalAlpha = faded ? 0.25 : 1;
      this.context.fillStyle = this.hatching;
      this.context.fillRect(left, band.y + 3, right - left, band.height - 6);
    }
  }

  /**
   * @param {Box} box
   * @param {number} left
   * @param {number} width
   * @param {{y: number, height: number, marked: boolean}} band
   * @param {boolean} faded
   */
  drawBox(box, left, width, band, faded) {
    const { context } = this;
    const { kind, name } = box.label;
    context.globalAlpha = faded ? 0.18 : 1;
    context.fillStyle = kind.colour === "waiting" ? this.hatching : colour(kind.colour);
    context.fillRect(left, band.y, width - (width > 4 ? 1 : 0), band.height);
    if (box.critical) {
      this.markCritical(left, width, band);
    }
    if (width > 34 && !kind.isStep) {
      context.fillStyle = faded ? colour("ink") : inkOn(kind.colour);
      context.fillText(fitText(context, name, width - 9), left + 4, band.y + band.height / 2 + 0.5);
    }
  }

  /**
   * @param {?Object} pixel
   * @param {{y: number, height: number, marked: boolean}} band
   */
  drawPixel(pixel, band) {
    if (pixel) {
      const strength = this.isChosen ? 1 : Math.min(1, 0.3 + pixel.cover);
      this.context.globalAlpha = pixel.faded ? 0.12 : strength;
      this.context.fillStyle = colour(pixel.colour);
      this.context.fillRect(pixel.x, band.y, 1, band.height);
      if (pixel.critical) {
        this.markCritical(pixel.x, 1, band);
      }
    }
  }

  /**
   * @param {number} left
   * @param {number} width
   * @param {{y: number, height: number, marked: boolean}} band
   */
  markCritical(left, width, band) {
    if (band.marked) {
      this.context.fillStyle = colour("ink");
      this.context.fillRect(left, band.y + band.height + 1, width, 2);
    }
  }

  /**
   * @param {Box} box
   * @param {number} y
   * @param {number} height
   */
  outline(box, y, height) {
    const [left, right] = this.extent(box.start, box.end);
    if (right >= left) {
      this.context.strokeStyle = colour("ink");
      this.context.lineWidth = 1.5;
      this.context.strokeRect(left, y + 1.5, Math.max(right - left, 1), height - 4);
    }
  }

  /**
   * @param {number[]} from A time and a y.
   * @param {number[]} to
   * @param {boolean} strong
   */
  arrow([start, y1], [end, y2], strong) {
    const { context } = this;
    const [x1, x2] = [this.scale.x(start), this.scale.x(end)];
    const angle = Math.atan2(y2 - y1, x2 - x1);
    context.globalAlpha = strong ? 1 : 0.35;
    context.strokeStyle = context.fillStyle = colour("ink");
    context.lineWidth = strong ? 1.5 : 1;
    context.beginPath();
    context.moveTo(x1, y1);
    context.lineTo(x2, y2);
    context.stroke();
    context.beginPath();
    context.moveTo(x2, y2);
    for (const turn of [-0.4, 0.4]) {
      context.lineTo(x2 - 7 * Math.cos(angle + turn), y2 - 7 * Math.sin(angle + turn));
    }
    context.fill();
    context.globalAlpha = 1;
  }
}
