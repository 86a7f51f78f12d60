// One pair of columns: its measures, and its table of counts as bubbles.

const LONGEST_LABEL = 16;
const MOST_MEASURES = 3;
// In the units of the picture's view box.
const PICTURE_WIDTH = 350;
const PICTURE_HEIGHT = 250;
const TALLEST_ROW = 56;
const LETTER_WIDTH = 6.2;
// A circle is filled if its count lies this many standard errors above what independence gives.
const EXCESS_ERRORS = 2;
const MEASURES = { pearson: "Pearson", spearman: "Spearman", eta: "eta", cramers_v: "Cramér's V" };

const hundredths = (value) => (value / 100).toFixed(2).replace("-", "−");
const counted = (count) => count.toLocaleString("en");
const sum = (values) => values.reduce((total, value) => total + value, 0);

// Long names often differ only at the end, so the middle goes.
function clip(text, most) {
  const letters = [...text];
  const tail = Math.floor(most / 3);
  if (letters.length > most) letters.splice(most - tail - 1, letters.length - most + 1, "…");
  return letters.join("");
}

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

  // The counts as [group of a][group of b], if the report holds them.
  table(a, b) {
    const counts = this.details.counts[this.detail(a, b)];
    if (!counts?.some(Boolean)) return null;
    const [down, across] = [this.axes[a].labels, this.axes[b].labels];
    const count = (i, j) => counts[a > b ? i * across.length + j : j * down.length + i];
    return down.map((_, i) => across.map((_, j) => count(i, j)));
  }

  note(a, b) {
    if (a === b) return "Choose two different columns.";
    if (!this.axes.length) return "";
    if (this.detail(a, b) === undefined) {
      return `Only the ${counted(this.detailed.size)} leading pairs are drawn. cv.associate gives the rest.`;
    }
    if (!this.table(a, b)) return "Too few rows share a level to draw.";
    const basis = this.sampled ? `, in a sample of ${counted(this.sampled)}` : "";
    return [
      `Each stack of circles shows how its rows divide${basis}.`,
      "Filled ones hold clearly more than chance would put there.",
      this.axes[a].binned || this.axes[b].binned ? "A bin is labelled by its least value." : "",
      this.axes[a].partial || this.axes[b].partial ? "Rare levels are left out." : "",
    ].join(" ");
  }
}

function bubbles(pairs, a, b) {
  const table = pairs.table(a, b);
  if (!table) return "";
  const [down, across] = [pairs.axes[a], pairs.axes[b]];
  const room = (labels) => LETTER_WIDTH * Math.min(Math.max(...labels.map((label) => label.length)), LONGEST_LABEL);
  const left = room(down.labels) + 12;
  const width = (PICTURE_WIDTH - left) / across.labels.length;
  const height = Math.min(PICTURE_HEIGHT / table.length, TALLEST_ROW);
  const bottom = height * table.length;
  const isSlanted = room(across.labels) > width - 4;
  const x = (j) => left + (j + 0.5) * width;
  const y = (i) => (down.ordered ? bottom - (i + 0.5) * height : (i + 0.5) * height);
  const picture = shape("svg", {
    viewBox: `0 0 ${PICTURE_WIDTH} ${bottom + 22 + (isSlanted ? 0.72 * room(across.labels) : 0)}`,
    role: "img",
    "aria-label": `Rows by ${pairs.names[a]} and ${pairs.names[b]}`,
  });
  down.labels.forEach((label, i) => {
    picture.append(
      shape("line", { class: "rule", x1: left, x2: PICTURE_WIDTH, y1: y(i), y2: y(i) }),
      shape("text", { class: "end", x: left - 6, y: y(i) + 4 }, clip(label, LONGEST_LABEL)),
    );
  });
  across.labels.forEach((label, j) => {
    const slant = isSlanted ? " translate(3 0) rotate(-45)" : "";
    const transform = `translate(${x(j)} ${bottom + 13})${slant}`;
    picture.append(shape("text", { class: isSlanted ? "end" : "", transform }, clip(label, LONGEST_LABEL)));
  });
  const stacks = across.labels.map((_, j) => sum(table.map((row) => row[j])));
  const largest = Math.max(...table.flatMap((row) => row.map((count, j) => count && count / stacks[j])));
  table.forEach((row, i) => {
    row.forEach((count, j) => {
      if (!count) return;
      const expected = (sum(row) * stacks[j]) / sum(stacks);
      const error = Math.sqrt(expected * (1 - sum(row) / sum(stacks)) * (1 - stacks[j] / sum(stacks)));
      const r = Math.max(0.47 * Math.min(width, height) * Math.sqrt(count / stacks[j] / largest), 1);
      const title = `${down.labels[i]}, ${across.labels[j]}: ${counted(count)} of ${counted(stacks[j])} rows`;
      const isExcess = pairs.strength(a, b) > 0 && count > expected + EXCESS_ERRORS * error;
      const circle = { class: isExcess ? "" : "usual", cx: x(j), cy: y(i), r };
      picture.append(shape("circle", circle, shape("title", {}, title)));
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
  byId("pair-note").textContent = pairs.note(a, b);
}
