// The heat map. Only what is in view is painted, so it stays quick with a thousand columns.

const READABLE_CELL = 15;
const LEAST_LABELLED_CELL = 7;
const LEAST_NUMBERED_CELL = 30;
const LARGEST_CELL = 72;
const LONGEST_NAME = 22;
// In hundredths: a weaker cell shows no number, and a darker one shows it in the card's colour.
const LEAST_NUMBERED_STRENGTH = 10;
const DARK_STRENGTH = 62;

class HeatMap {
  constructor(pairs, choose) {
    Object.assign(this, { pairs, size: pairs.names.length, isZoomed: false, chosen: [1, 0] });
    this.viewport = byId("viewport");
    this.canvas = byId("heatmap");
    this.pen = this.canvas.getContext("2d");
    this.labels = pairs.names.map((name) => clip(name, LONGEST_NAME));
    this.canvas.addEventListener("click", (event) => {
      const cell = this.cellAt(event);
      if (!cell) return;
      choose(...cell);
      if (!this.margin) this.zoom(true);
    });
    this.canvas.addEventListener("pointermove", (event) => this.point(this.cellAt(event)));
    this.canvas.addEventListener("pointerleave", () => this.point(null));
    this.viewport.addEventListener("keydown", (event) => {
      const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
      if (!step) return;
      event.preventDefault();
      choose(...this.chosen.map((index, axis) => Math.min(Math.max(index + step[axis], 0), this.size - 1)));
    });
    this.viewport.addEventListener("scroll", () => this.paint());
    byId("zoom").addEventListener("click", () => this.zoom(!this.isZoomed));
    new ResizeObserver(() => requestAnimationFrame(() => this.layOut())).observe(this.viewport.parentElement);
    for (const query of ["(prefers-color-scheme: dark)", "print"]) {
      matchMedia(query).addEventListener("change", () => this.layOut());
    }
    this.layOut();
  }

  font(cell, isBold) {
    return `${isBold ? 600 : 400} ${Math.min(cell + 0.5, 12)}px ${getComputedStyle(this.canvas).fontFamily}`;
  }

  marginFor(cell, side) {
    this.pen.font = this.font(cell, true);
    return Math.min(Math.max(...this.labels.map((label) => this.pen.measureText(label).width)) + 10, side / 3);
  }

  layOut() {
    const side = this.viewport.parentElement.clientWidth;
    if (!side) return;
    const labelledMargin = this.marginFor((0.85 * side) / this.size, side);
    const fitted = Math.min((side - labelledMargin) / this.size, LARGEST_CELL);
    byId("zoom").hidden = fitted >= READABLE_CELL;
    const isZoomed = this.isZoomed && fitted < READABLE_CELL && !matchMedia("print").matches;
    if (isZoomed) [this.cell, this.margin] = [READABLE_CELL, this.marginFor(12, side)];
    else if (fitted >= LEAST_LABELLED_CELL) [this.cell, this.margin] = [fitted, labelledMargin];
    else [this.cell, this.margin] = [side / this.size, 0];
    const extent = Math.floor(this.margin + this.size * this.cell);
    byId("extent").style.width = byId("extent").style.height = `${extent}px`;
    this.viewport.style.maxHeight = `${side}px`;
    this.canvas.style.width = 0; // Its old size would bring scroll bars, which take room.
    this.side = Math.min(extent, this.viewport.clientWidth);
    this.canvas.style.width = `${this.side}px`;
    this.canvas.width = this.canvas.height = Math.round(this.side * Math.max(devicePixelRatio, 2));
    this.colour();
    this.paint();
  }

  // One pixel for each pair, shaded between the style sheet's colours.
  colour() {
    const style = getComputedStyle(this.canvas);
    this.ink = (name) => style.getPropertyValue(`--${name}`).trim();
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

  // Where the first cell's corner lies on the canvas.
  origin() {
    return [this.margin - this.viewport.scrollLeft, this.margin - this.viewport.scrollTop];
  }

  inView(start) {
    const isInView = (index) => start + (index + 1) * this.cell > this.margin && start + index * this.cell < this.side;
    return [...this.labels.keys()].filter(isInView);
  }

  paint() {
    const { pen, cell, side, margin } = this;
    const [left, top] = this.origin();
    const [a, b] = this.chosen;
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
    Object.assign(pen, { font: this.font(10.5), textAlign: "center", textBaseline: "middle" });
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
      const font = this.font(this.cell, isBold);
      Object.assign(this.pen, { font, fillStyle, textAlign, textBaseline: "middle" });
      if (centre > this.margin) this.pen.fillText(this.labels[index], edge, centre, this.margin - 8);
    }
  }

  cellAt({ offsetX, offsetY }) {
    const [left, top] = this.origin();
    const cell = [offsetY - top, offsetX - left].map((offset) => Math.floor(offset / this.cell));
    return Math.min(offsetX, offsetY) >= this.margin && Math.max(...cell) < this.size ? cell : null;
  }

  point(cell) {
    if (!cell) return byId("pointed").replaceChildren();
    const [a, b] = cell.map((index) => element("bdi", clip(this.pairs.names[index], 2 * LONGEST_NAME)));
    byId("pointed").replaceChildren(a, " and ", b, `: ${this.pairs.strengthText(...cell)}`);
  }

  zoom(isZoomed) {
    this.isZoomed = isZoomed;
    byId("zoom").textContent = isZoomed ? "Show all" : "Zoom in";
    this.layOut();
    this.mark(...this.chosen);
  }

  // Ring a cell, and scroll to it if it is out of view.
  mark(a, b) {
    this.chosen = [a, b];
    const room = this.viewport.clientWidth - this.margin;
    for (const [scroll, index] of [["scrollTop", a], ["scrollLeft", b]]) {
      const offset = index * this.cell - this.viewport[scroll];
      if (offset < 0 || offset + this.cell > room) this.viewport[scroll] += offset - room / 2;
    }
    this.paint();
  }
}

function explore(pairs) {
  const choose = (a, b) => {
    map.mark(a, b);
    showPair(pairs, a, b);
  };
  const map = new HeatMap(pairs, choose);
  const order = new Intl.Collator("en", { numeric: true });
  const sorted = [...pairs.names.keys()].sort((a, b) => order.compare(pairs.names[a], pairs.names[b]));
  for (const select of [byId("down"), byId("across")]) {
    select.append(...sorted.map((index) => new Option(clip(pairs.names[index], 60), index)));
    select.addEventListener("change", () => choose(Number(byId("down").value), Number(byId("across").value)));
  }
  const upright = pairs.strongest.map(([a, b]) => (b === pairs.target ? [b, a] : [a, b]));
  const buttons = upright.map(([a, b]) => {
    const names = element("span", element("bdi", pairs.names[a]), element("i", " and "), element("bdi", pairs.names[b]));
    const button = element("button", names, pairs.strengthText(a, b));
    button.addEventListener("click", () => choose(a, b));
    return button;
  });
  if (buttons.length) byId("strongest").append(element("h3", "The strongest pairs"), ...buttons);
  choose(...(pairs.opening ?? upright[0] ?? [1, 0]));
}

if (byId("pair-data")) explore(new Pairs(JSON.parse(byId("pair-data").textContent)));
