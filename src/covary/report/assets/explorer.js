// Choosing a pair: by the map, the keys, the lists or the address.

const MOST_PARTNERS = 8;
const PAPER_SIDE = 1080;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

class Explorer {
  constructor(pairs) {
    Object.assign(this, { pairs, viewport: byId("viewport"), isZoomed: false, chosen: [1, 0] });
    this.map = new HeatMap(pairs, byId("heatmap"));
    this.strongest = pairs.strongest.map(([a, b]) => (b === pairs.target ? [b, a] : [a, b]));
    this.fillLists();
    this.listen();
    this.layOut();
    this.follow();
  }

  fillLists() {
    const { names, options } = this.pairs;
    const order = new Intl.Collator("en", { numeric: true });
    const sorted = [...names.keys()].sort((a, b) => order.compare(names[a], names[b]));
    for (const select of [byId("down"), byId("across")]) {
      select.append(...sorted.map((index) => new Option(options[index], index)));
    }
    const both = ([a, b]) => this.button([a, b], this.name(a), element("i", " and "), this.name(b));
    byId("strongest").append(...this.strongest.map(both));
  }

  listen() {
    const { canvas } = this.map;
    canvas.addEventListener("click", (event) => {
      const cell = this.cellAt(event);
      if (!cell) return;
      this.choose(cell);
      if (!this.map.margin) this.zoom(true);
    });
    canvas.addEventListener("pointermove", (event) => this.point(this.cellAt(event)));
    canvas.addEventListener("pointerleave", () => this.point(null));
    this.viewport.addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      if (!step || event.altKey) return;
      event.preventDefault();
      const within = (index) => Math.min(Math.max(index, 0), this.map.size - 1);
      this.choose(this.chosen.map((index, axis) => within(index + step[axis])), "replaceState");
    });
    this.viewport.addEventListener("scroll", () => this.paint());
    for (const select of [byId("down"), byId("across")]) {
      select.addEventListener("change", () => this.choose([Number(byId("down").value), Number(byId("across").value)]));
    }
    byId("zoom").addEventListener("click", () => this.zoom(!this.isZoomed));
    new ResizeObserver(() => requestAnimationFrame(() => this.layOut())).observe(this.viewport.parentElement);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.layOut());
    addEventListener("placechange", () => this.follow());
    addEventListener("beforeprint", () => this.paintPaper());
    matchMedia("print").addEventListener("change", () => this.paintPaper());
  }

  name(index) {
    return element("bdi", this.pairs.names[index]);
  }

  button(pair, ...label) {
    const button = element("button", element("span", ...label), this.pairs.strengthText(...pair));
    button.addEventListener("click", () => this.choose(pair));
    return button;
  }

  choose(pair, method) {
    Object.assign(place, { section: "associations", pair: pair.join("-") });
    place.record(method);
    this.show(pair);
  }

  // Show the pair that the address names, or else the opening one.
  follow() {
    const named = place.pair.split("-").map(Number);
    const isValid = named.length === 2 && named.every((index) => index in this.pairs.names);
    this.show(isValid ? named : (this.pairs.opening ?? this.strongest[0] ?? [1, 0]));
  }

  show([a, b]) {
    this.chosen = [a, b];
    this.scrollToChosen();
    showPair(this.pairs, a, b);
    if (a === this.listed) return; // A new list would take the keyboard's focus away.
    this.listed = a;
    const partners = this.pairs.partners(a).slice(0, MOST_PARTNERS);
    byId("partnered").textContent = this.pairs.names[a];
    byId("partners").replaceChildren(...partners.map((other) => this.button([a, other], this.name(other))));
  }

  // The pair under the pointer. A name in the margin stands for that column and its best partner.
  cellAt({ offsetX, offsetY }) {
    const { margin, cell, size } = this.map;
    const offsets = [[offsetY, this.viewport.scrollTop], [offsetX, this.viewport.scrollLeft]];
    const indices = offsets.filter(([offset]) => offset >= margin).map(([offset, scroll]) => Math.floor((offset + scroll - margin) / cell));
    if (!indices.length || Math.max(...indices) >= size) return null;
    return [indices[0], indices[1] ?? this.pairs.partners(indices[0])[0]];
  }

  point(cell) {
    if (!cell) return byId("pointed").replaceChildren();
    const [a, b] = cell.map((index) => element("bdi", this.pairs.options[index]));
    byId("pointed").replaceChildren(`${this.pairs.strengthText(...cell)}: `, a, " and ", b);
  }

  zoom(isZoomed) {
    this.isZoomed = isZoomed;
    byId("zoom").textContent = isZoomed ? "Show all" : "Zoom in";
    this.layOut();
    this.scrollToChosen();
  }

  layOut() {
    const side = this.viewport.parentElement.clientWidth;
    if (!side || !this.viewport.offsetParent) return;
    const extent = this.map.fit(side, this.isZoomed);
    byId("zoom").hidden = !this.map.canZoom;
    byId("extent").style.width = byId("extent").style.height = `${extent}px`;
    this.viewport.style.maxHeight = `${side}px`;
    this.map.canvas.style.width = 0; // Its old size would bring scroll bars, which take room.
    this.map.resize(Math.min(extent, this.viewport.clientWidth));
    this.paint();
  }

  scrollToChosen() {
    const room = this.viewport.clientWidth - this.map.margin;
    ["scrollTop", "scrollLeft"].forEach((scroll, axis) => {
      const offset = this.chosen[axis] * this.map.cell - this.viewport[scroll];
      if (offset < 0 || offset + this.map.cell > room) this.viewport[scroll] += offset - room / 2;
    });
    this.paint();
  }

  paint() {
    if (this.map.side) this.map.paint(this.chosen, this.viewport.scrollLeft, this.viewport.scrollTop);
  }

  // Paper has a map of its own: whole and on white, however the screen's is zoomed or coloured.
  paintPaper() {
    const map = new HeatMap(this.pairs, byId("paper"));
    map.resize(map.fit(PAPER_SIDE, false));
    map.paint(this.chosen);
  }
}

if (byId("pair-data")) new Explorer(new Pairs(JSON.parse(byId("pair-data").textContent)));
