const byId = (id) => document.getElementById(id);
const rows = [...document.querySelectorAll("main > details")].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
  chips: [...element.querySelectorAll(".chip")],
}));

function matches(row, words, backend, level) {
  if (!words.every((word) => row.text.includes(word))) return false;
  const chips = row.chips.filter((chip) => !backend || chip.dataset.backend === backend);
  if (level === "none") return chips.length === 0;
  if (level) return chips.some((chip) => chip.classList.contains(level));
  return !backend || chips.length > 0;
}

function applyFilter() {
  const words = byId("words").value.toLowerCase().split(/\s+/);
  for (const row of rows) row.element.hidden = !matches(row, words, byId("backend").value, byId("level").value);
  const shown = rows.filter((row) => !row.element.hidden).length;
  byId("count").textContent = `${shown} of ${rows.length}`;
  byId("nothing").hidden = shown > 0;
}

byId("filter").addEventListener("input", applyFilter);
byId("filter").addEventListener("submit", (event) => event.preventDefault());
// Going back to the page restores the form's values.
window.addEventListener("pageshow", applyFilter);
