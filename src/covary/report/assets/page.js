// Navigation, search and printing.

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

document.body.classList.add("scripted");

// The address names a section and a pair, as in "#model/3-7", so that Back and reload keep both.
// A notebook's frame has no address of its own: following "#model" there would load the notebook.
const place = {
  section: "",
  pair: "",
  read(address = location.hash) {
    [this.section, this.pair = ""] = address.slice(1).split("/");
    dispatchEvent(new Event("placechange"));
  },
  record(method = "pushState") {
    const address = `#${this.section}${this.pair && "/"}${this.pair}`;
    if (location.protocol !== "about:" && address !== location.hash) history[method](null, "", address);
  },
  reveal() {
    const section = byId(this.section);
    if (!section) return;
    section.focus({ preventScroll: true });
    scrollTo(0, section.getBoundingClientRect().top + scrollY - document.querySelector("nav").offsetHeight - 16);
  },
};
place.read();
addEventListener("popstate", () => place.read());
addEventListener("load", () => {
  // After a reload, the browser goes back to where the reader was.
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate") place.reveal();
});
document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith("#")) return;
  event.preventDefault();
  place.read(address.includes("/") ? address : `${address}/${place.pair}`);
  place.record();
  place.reveal();
});

function searchColumns() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const rows = all(".columns tbody tr");
  for (const row of rows) {
    const text = `${row.cells[0].textContent} ${row.dataset.findings ?? ""}`.toLowerCase();
    row.classList.toggle("unmatched", !words.every((word) => text.includes(word)));
  }
  byId("matches").textContent = `${rows.length - all(".unmatched").length} of ${rows.length}`;
}
byId("search")?.addEventListener("input", searchColumns);

// Paper cannot unfold.
let folded = [];
addEventListener("beforeprint", () => {
  folded = all("details:not([open], .unprinted)");
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
