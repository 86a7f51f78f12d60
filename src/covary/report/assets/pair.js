// One pair of columns: its measures, and its table of counts as bubbles.

const MOST_MEASURES = 3;
// In the units of the picture's view box.
const PICTURE_WIDTH = 350;
const PICTURE_HEIGHT = 250;
const TALLEST_ROW = 56;
const SLANT = Math.SQRT1_2;
// A circle is filled if its count lies this many standard errors above what independence gives.
const EXCESS_ERRORS = 2;
const MEASURES = { pearson: "Pearson", spearman: "Spearman", eta: "eta", cramers_v: "Cramér's V" };

const hundredths = (value) => (value / 100).toFixed(2).replace("-", "−");
const counted = (count) => count.toLocaleString("en");
const sum = (values) => values.reduce((total, value) => total + value, 0);

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const ruler = element("canvas").getContext("2d");
const font = (size, weight = 400) => `${weight} ${size}px ${getComputedStyle(document.body).fontFamily}`;

function widest(labels, labelFont) {
  ruler.font = labelFont;
  return Math.max(...labels.map((label) => ruler.measureText(label).width));
}

class Pairs {
  constructor(data) {
    Object.assign(this, data);
    const { first, second } = this.details;
    this.detailed = new Map(first.map((row, index) => [Pairs.key(row, second[index]), index]));
  }

  static key(a, b) {
    const high = Math.max(a, b);
    return (high * (high - 1)) / 2 + Math.min(a, b);
  }

  strength(a, b) {
    return a === b ? 100 : this.strengths[Pairs.key(a, b)];
  }

  strengthText(a, b) {
    return this.strength(a, b) < 0 ? "undefined" : hundredths(this.strength(a, b));
  }

  // The other columns, from the strongest link down.
  partners(a) {
    const others = [...this.names.keys()].filter((b) => b !== a);
    return others.sort((b, c) => this.strength(a, c) - this.strength(a, b));
  }

  detail(a, b) {
    return a === b ? undefined : this.detailed.get(Pairs.key(a, b));
  }

  measures(a, b) {
    const measures = [["strength", this.strengthText(a, b)]];
    const index = this.detail(a, b);
    if (index === undefined) return measures;
    for (const [measure, title] of Object.entries(MEASURES)) {
      const value = this.details[measure][index];
      if (value !== null && measures.length < MOST_MEASURES) measures.push([title, hundredths(value)]);
    }
    const p = this.details.p[index];
    if (p !== null) measures.push(["p (Holm)", p]);
    return [...measures, ["rows", counted(this.details.n[index])]];
  }

  // The counts as cells[group of a][group of b], with their totals, if the report holds any.
  table(a, b) {
    const counts = this.details.counts[this.detail(a, b)];
    if (!counts) return null;
    const [down, across] = [this.axes[a].labels, this.axes[b].labels];
    const count = (i, j) => counts[a > b ? i * (across.length + 1) + j : j * (down.length + 1) + i];
    const cells = down.map((_, i) => across.map((_, j) => count(i + 1, j + 1)));
    if (!cells.flat().some(Boolean)) return null;
    return { cells, lines: down.map((_, i) => count(i + 1, 0)), stacks: across.map((_, j) => count(0, j + 1)), n: counts[0] };
  }

  note(a, b) {
    if (a === b) return "Choose two different columns.";
    if (!this.axes.length) return "";
    if (this.detail(a, b) === undefined) {
      return `Only the ${counted(this.detailed.size)} leading pairs are drawn. cv.associate gives the rest.`;
    }
    const key = [a, b].find((index) => this.axes[index].withheld);
    if (key !== undefined) return `The values of ${this.names[key]} are not in this report.`;
    const table = this.table(a, b);
    if (!table) return `No two of their values occur together in ${this.fewest} rows, so nothing is drawn.`;
    const basis = this.sampled ? `, in a sample of ${counted(this.sampled)}` : "";
    const drawn = sum(table.cells.flat()) / table.n;
    const share = drawn < 0.01 ? "under 1" : Math.floor(100 * drawn);
    return [
      `Each stack of circles shows how its rows divide${basis}.`,
      "Filled ones hold clearly more than chance would put there.",
      drawn < 1 ? `The picture has ${share}% of the rows: rarer levels and cells of under ${this.fewest} rows are left out.` : "",
    ].join(" ");
  }
}

function bubbles(pairs, a, b) {
  const table = pairs.table(a, b);
  if (!table) return "";
  const [down, across] = [pairs.axes[a], pairs.axes[b]];
  const [downRoom, acrossRoom] = [down, across].map((axis) => widest(axis.ticks, font(11)));
  const isSlanted = acrossRoom > (PICTURE_WIDTH - downRoom - 12) / across.ticks.length - 4;
  const overhang = widest(across.ticks.slice(0, 1), font(11)) * (isSlanted ? SLANT : 0.5);
  const left = Math.max(downRoom + 12, overhang);
  const width = (PICTURE_WIDTH - left) / across.ticks.length;
  const height = Math.min(PICTURE_HEIGHT / down.ticks.length, TALLEST_ROW);
  const bottom = height * down.ticks.length;
  const x = (j) => left + (j + 0.5) * width;
  const y = (i) => (down.ordered ? bottom - (i + 0.5) * height : (i + 0.5) * height);
  const picture = shape("svg", {
    viewBox: `0 0 ${PICTURE_WIDTH} ${bottom + 26 + (isSlanted ? SLANT * acrossRoom : 0)}`,
    role: "img",
    "aria-label": `Rows by ${pairs.names[a]} and ${pairs.names[b]}`,
  });

  // A level is labelled at its middle, and a bin at the edge where it starts.
  down.ticks.forEach((tick, i) => {
    const at = y(down.binned ? i - 0.5 : i);
    picture.append(
      shape("line", { class: "rule", x1: left, x2: PICTURE_WIDTH, y1: at, y2: at }),
      shape("text", { class: "end", x: left - 6, y: at + 4 }, tick),
    );
  });
  across.ticks.forEach((tick, j) => {
    const at = x(across.binned ? j - 0.5 : j);
    const transform = `translate(${at} ${bottom + 17})${isSlanted ? " translate(3 -3) rotate(-45)" : ""}`;
    if (across.binned) picture.append(shape("line", { class: "rule", x1: at, x2: at, y2: bottom + 4 }));
    picture.append(shape("text", { class: isSlanted ? "end" : "", transform }, tick));
  });

  const { cells, lines, stacks, n } = table;
  const largest = Math.max(...cells.flatMap((row) => row.map((count, j) => count && count / stacks[j])));
  cells.forEach((row, i) => {
    row.forEach((count, j) => {
      if (!count) return;
      const expected = (lines[i] * stacks[j]) / n;
      const error = Math.sqrt(expected * (1 - lines[i] / n) * (1 - stacks[j] / n));
      const r = Math.max(0.47 * Math.min(width, height) * Math.sqrt(count / stacks[j] / largest), 1);
      const title = `${down.labels[i]}, ${across.labels[j]}: ${counted(count)} of ${counted(stacks[j])} rows`;
      const isExcess = pairs.strength(a, b) > 0 && count > expected + EXCESS_ERRORS * error;
      const circle = shape("circle", { class: isExcess ? "" : "usual", cx: x(j), cy: y(i), r }, shape("title", {}, title));
      circle.addEventListener("click", () => (byId("counted").textContent = title)); // A finger cannot hover.
      picture.append(circle);
    });
  });
  return picture;
}

function showPair(pairs, a, b) {
  Object.assign(byId("down"), { value: a, title: pairs.names[a] });
  Object.assign(byId("across"), { value: b, title: pairs.names[b] });
  const measures = pairs.measures(a, b).map(([name, text]) => element("div", element("dt", name), element("dd", text)));
  byId("measures").replaceChildren(...measures);
  byId("bubbles").replaceChildren(bubbles(pairs, a, b));
  byId("counted").replaceChildren();
  byId("pair-note").textContent = pairs.note(a, b);
}
