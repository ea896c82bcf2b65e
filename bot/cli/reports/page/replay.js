const byId = (id) => document.getElementById(id);
const fields = ["words", "backend", "without", "level"].map(byId);
const rows = [...document.querySelectorAll("main > details")].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
  chips: [...element.querySelectorAll(".chip")],
}));

// The level decides which of a commit's backends count, for "with" and for "but not" alike.
function hasBackends(row, backend, without, level) {
  const counted = row.chips.filter((chip) => !level || chip.classList.contains(level));
  const ids = counted.map((chip) => chip.dataset.backend);
  if (ids.includes(without)) return false;
  if (backend === "(none)") return ids.length === 0;
  if (backend === "(some)" || (!backend && level)) return ids.length > 0;
  return !backend || ids.includes(backend);
}

function applyFilter() {
  const [typed, ...choices] = fields.map((field) => field.value);
  const words = typed.toLowerCase().split(/\s+/);
  for (const row of rows) {
    row.element.hidden = !(words.every((word) => row.text.includes(word)) && hasBackends(row, ...choices));
  }
  const shown = rows.filter((row) => !row.element.hidden).length;
  byId("count").textContent = `${shown} of ${rows.length}`;
  byId("nothing").hidden = shown > 0;
}

// The address holds the filter, so that it survives a reload and can be shared.
function saveFilter() {
  const chosen = fields.filter((field) => field.value).map((field) => [field.id, field.value]);
  history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
}

function restoreFilter() {
  const saved = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) {
    field.value = saved.get(field.id) ?? "";
    if (field.selectedIndex === -1) field.value = "";
  }
  applyFilter();
}

byId("filter").addEventListener("input", () => {
  applyFilter();
  saveFilter();
});
byId("filter").addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("pageshow", restoreFilter);
window.addEventListener("hashchange", restoreFilter);
