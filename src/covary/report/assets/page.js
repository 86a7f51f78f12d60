// Navigation, search, copying and printing.

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

document.body.classList.add("scripted");

// In a notebook's frame, following "#model" would load the notebook's own address.
for (const link of all("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = byId(link.getAttribute("href").slice(1));
    section.focus({ preventScroll: true });
    window.scrollTo(0, section.offsetTop - document.querySelector("nav").offsetHeight - 16);
  });
}

function searchColumns() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const rows = all(".columns tbody tr");
  for (const row of rows) {
    const text = row.cells[0].textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  byId("matches").textContent = `${shown} of ${rows.length}`;
}
byId("search")?.addEventListener("input", searchColumns);

// A spreadsheet would run a name that starts like a formula, and join cells after an open quote.
const inert = (name) => (/^\s*[=+\-@"]/.test(name) ? `'${name}` : name);

function tableFormats(table) {
  const copy = document.createElement("table");
  for (const row of table.rows) {
    const line = copy.insertRow();
    for (const cell of row.cells) {
      line.insertCell().textContent = cell.cellIndex ? cell.textContent : inert(cell.textContent);
    }
  }
  const lines = [...copy.rows].map((row) => [...row.cells].map((cell) => cell.textContent).join("\t"));
  return { "text/plain": lines.join("\n"), "text/html": copy.outerHTML };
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
    const source = button.closest(".copyable").querySelector("table, pre");
    const copied = copyOut(source.rows ? tableFormats(source) : { "text/plain": source.textContent });
    button.textContent = copied ? "Copied" : "Select it to copy";
    setTimeout(() => (button.textContent = label), 1500);
  });
}

// Paper cannot unfold.
let folded = [];
window.addEventListener("beforeprint", () => {
  folded = all("details:not([open])");
  for (const details of folded) details.open = true;
});
window.addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
