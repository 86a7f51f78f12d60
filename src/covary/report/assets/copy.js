// Copy code as text, and a table as values that a spreadsheet reads alike with either decimal mark.

const COPIED_DIGITS = 7;
const READABLE = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 4, useGrouping: false });

// A spreadsheet would run a name that starts like a formula, and join cells after an open quote.
const inert = (name) => (/^\s*[=+\-@"]/.test(name) ? `'${name}` : name);

// −2.281 is a whole number where the point groups thousands. -2281E-3 is the same everywhere.
function withoutDecimalMark(value) {
  if (Number.isSafeInteger(value)) return String(value);
  const [mantissa, exponent] = Number(value.toPrecision(COPIED_DIGITS)).toExponential().split("e");
  const [whole, decimals = ""] = mantissa.split(".");
  return `${whole}${decimals}E${exponent - decimals.length}`;
}

// A document takes the cell's text. LibreOffice, Excel and Google Sheets each take the value from an attribute.
function fillCell(cell, value) {
  if (typeof value !== "number") return cell.append(inert(value ?? ""));
  cell.append(value && Math.abs(value) < 1e-4 ? value.toExponential(0) : READABLE.format(value));
  cell.setAttribute("sdval", value);
  cell.setAttribute("sdnum", "1033;");
  cell.setAttribute("x:num", value);
  cell.setAttribute("data-sheets-value", JSON.stringify({ 1: 3, 3: value }));
}

function tableFormats(rows) {
  const table = document.createElement("table");
  for (const row of rows) {
    const line = table.insertRow();
    for (const value of row) fillCell(line.insertCell(), value);
  }
  const plain = (value) => (typeof value === "number" ? withoutDecimalMark(value) : inert(value ?? ""));
  return {
    "text/plain": rows.map((row) => row.map(plain).join("\t")).join("\n"),
    "text/html": `<meta charset="utf-8">${table.outerHTML}`,
  };
}

// The values that the part holds in `data-rows`, or else what its table shows.
function formatsOf(part) {
  if (part.dataset.rows) return tableFormats(JSON.parse(part.dataset.rows));
  const source = part.querySelector("table, pre");
  if (!source.rows) return { "text/plain": source.textContent };
  const shown = (cell) => {
    const text = cell.textContent.trim();
    const isNumber = cell.cellIndex && /^[−+-]?\d[\d,]*(\.\d+)?(e[+-]?\d+)?$/.test(text);
    return isNumber ? Number(text.replace("−", "-").replaceAll(",", "")) : text;
  };
  return tableFormats([...source.rows].map((row) => [...row.cells].map(shown)));
}

// Unlike navigator.clipboard, the copy command also works in a sandboxed frame.
function copyOut(formats) {
  const fill = (event) => {
    event.preventDefault();
    for (const [type, text] of Object.entries(formats)) event.clipboardData.setData(type, text);
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return copied;
}

for (const button of all("button.copy")) {
  const label = button.textContent;
  button.addEventListener("click", () => {
    button.textContent = copyOut(formatsOf(button.closest(".copyable"))) ? "Copied" : "Select it to copy";
    setTimeout(() => (button.textContent = label), 1500);
  });
}
