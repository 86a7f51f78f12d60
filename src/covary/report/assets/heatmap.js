// Paints the heat map on a canvas. Only what is in view is painted, so it stays quick with a thousand columns.

const READABLE_CELL = 15;
const LEAST_LABELLED_CELL = 7;
const LEAST_NUMBERED_CELL = 30;
const LARGEST_CELL = 72;
// In hundredths: a weaker cell shows no number, and a darker one shows it in the card's colour.
const LEAST_NUMBERED_STRENGTH = 10;
const DARK_STRENGTH = 62;

const labelFont = (cell, isBold) => font(Math.min(cell + 0.5, 12), isBold ? 600 : 400);

class HeatMap {
  constructor(pairs, canvas) {
    Object.assign(this, { pairs, canvas, pen: canvas.getContext("2d"), size: pairs.names.length });
  }

  // Choose the size of a cell, and of the margin that holds the names. Gives the side of the whole map.
  fit(side, isZoomed) {
    const marginFor = (cell) => Math.min(widest(this.pairs.ticks, labelFont(cell, true)) + 10, 0.42 * side);
    const margin = marginFor((0.85 * side) / this.size);
    const cell = Math.min((side - margin) / this.size, LARGEST_CELL);
    this.canZoom = cell < READABLE_CELL;
    if (isZoomed && this.canZoom) [this.cell, this.margin] = [READABLE_CELL, marginFor(READABLE_CELL)];
    else if (cell >= LEAST_LABELLED_CELL) [this.cell, this.margin] = [cell, margin];
    else [this.cell, this.margin] = [side / this.size, 0];
    return Math.floor(this.margin + this.size * this.cell);
  }

  resize(side) {
    this.side = side;
    this.canvas.style.width = `${side}px`;
    this.canvas.width = this.canvas.height = Math.round(side * Math.max(devicePixelRatio, 2));
    this.colour();
  }

  ink(name) {
    return getComputedStyle(this.canvas).getPropertyValue(`--${name}`).trim();
  }

  // One pixel for each pair, shaded between the style sheet's colours.
  colour() {
    const channels = (name) => this.ink(name).match(/\w\w/g).map((pair) => parseInt(pair, 16));
    const stops = ["heat0", "heat1", "heat2"].map(channels);
    const shades = Array.from({ length: 101 }, (_, value) => {
      const [from, to, share] = value < 50 ? [stops[0], stops[1], value / 50] : [stops[1], stops[2], value / 50 - 1];
      return [...from.map((channel, k) => channel + (to[k] - channel) * share), 255];
    });
    const image = new ImageData(this.size, this.size);
    const diagonal = [...channels("line"), 255];
    for (let a = 0; a < this.size; a++) {
      for (let b = 0; b < this.size; b++) {
        image.data.set(a === b ? diagonal : (shades[this.pairs.strength(a, b)] ?? []), 4 * (a * this.size + b));
      }
    }
    this.image = Object.assign(element("canvas"), { width: this.size, height: this.size });
    this.image.getContext("2d").putImageData(image, 0, 0);
  }

  inView(start) {
    const isInView = (index) => start + (index + 1) * this.cell > this.margin && start + index * this.cell < this.side;
    return [...this.pairs.names.keys()].filter(isInView);
  }

  paint([a, b], scrollLeft = 0, scrollTop = 0) {
    const { pen, cell, side, margin } = this;
    const [left, top] = [margin - scrollLeft, margin - scrollTop];
    const scale = this.canvas.width / side;
    pen.setTransform(scale, 0, 0, scale, 0, 0);
    pen.clearRect(0, 0, side, side);
    pen.imageSmoothingEnabled = cell * scale < 1;
    pen.drawImage(this.image, left, top, this.size * cell, this.size * cell);
    if (cell >= READABLE_CELL) this.paintCells(left, top);
    const ring = Math.max(cell - 2, 7);
    Object.assign(pen, { strokeStyle: this.ink("warm"), lineWidth: 2 });
    pen.strokeRect(left + (b + 0.5) * cell - ring / 2, top + (a + 0.5) * cell - ring / 2, ring, ring);
    if (!margin) return;
    pen.clearRect(0, 0, margin - 1, side);
    pen.clearRect(0, 0, side, margin - 1);
    this.paintLabels(top, a, "right", margin - 6);
    pen.rotate(-Math.PI / 2);
    this.paintLabels(left, b, "left", 6 - margin);
  }

  paintCells(left, top) {
    const { pen, cell, side } = this;
    const rows = this.inView(top);
    const columns = this.inView(left);
    for (const a of rows) pen.clearRect(0, top + a * cell - 0.5, side, 1);
    for (const b of columns) pen.clearRect(left + b * cell - 0.5, 0, 1, side);
    if (cell < LEAST_NUMBERED_CELL) return;
    Object.assign(pen, { font: font(11), textAlign: "center", textBaseline: "middle" });
    for (const a of rows) {
      for (const b of columns) {
        const strength = this.pairs.strength(a, b);
        if (a === b || strength < LEAST_NUMBERED_STRENGTH) continue;
        pen.fillStyle = this.ink(strength > DARK_STRENGTH ? "card" : "ink");
        pen.fillText(hundredths(strength), left + (b + 0.5) * cell, top + (a + 0.5) * cell);
      }
    }
  }

  paintLabels(start, chosen, textAlign, edge) {
    for (const index of this.inView(start)) {
      const centre = start + (index + 0.5) * this.cell;
      const isBold = index === chosen || index === this.pairs.target;
      const usualInk = isBold ? "ink" : "quiet";
      const fillStyle = this.ink(index === chosen ? "warm-ink" : usualInk);
      Object.assign(this.pen, { font: labelFont(this.cell, isBold), fillStyle, textAlign, textBaseline: "middle" });
      if (centre > this.margin) this.pen.fillText(this.pairs.ticks[index], edge, centre, this.margin - 8);
    }
  }
}
