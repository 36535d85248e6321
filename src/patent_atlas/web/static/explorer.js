// The explorer. Once a landscape is saved or opened, each mark is written to its file as it is made.
const byId = (id) => document.getElementById(id);
const PAGE = 30;
let marks = new Map(), opened = null, top = PAGE, unsaved = false, queue = Promise.resolve();

async function call(action, request = {}) {
  const response = await fetch(`/api/${action}`, {
    method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request),
  });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

// Actions run one after another, so that a mark is stored before the ranking that depends on it.
function run(action) {
  queue = queue.then(() => {
    byId("error").textContent = "";
    return action();
  }).catch((error) => {
    byId("status").textContent = "";
    byId("error").textContent = error.message;
  });
}

const marked = (mark) => [...marks].filter(([, own]) => own === mark).map(([id]) => id);
const query = () => ({
  opened, numbers: byId("numbers").value, text: byId("text").value,
  relevant: marked("relevant"), irrelevant: marked("irrelevant"),
});

function showMarks() {
  for (const button of document.querySelectorAll("#results [data-mark]")) {
    button.ariaPressed = marks.get(button.closest("li").dataset.id) === button.dataset.mark;
  }
  byId("marks").hidden = !marks.size;
  byId("mark-count").textContent = `${marked("relevant").length} marked relevant, ${marked("irrelevant").length} not`
    + (opened ? `, stored in “${opened}”` : "; save the landscape to keep them");
  byId("marked").replaceChildren(...[...marks].map(([id, mark]) => {
    const item = document.createElement("li");
    const undo = Object.assign(document.createElement("button"), { textContent: "Undo", onclick: () => toggle(id, mark) });
    item.append(undo, `${id}: ${mark === "relevant" ? "relevant" : "not relevant"}`);
    return item;
  }));
}

function toggle(id, mark) {
  if (marks.get(id) === mark) marks.delete(id); else marks.set(id, mark);
  const change = { name: opened, patent_id: id, mark: marks.get(id) ?? null };
  if (opened) run(() => call("mark", change)); else unsaved = true;
  showMarks();
}

function resultItem(hit) {
  const item = byId("result").content.firstElementChild.cloneNode(true);
  item.dataset.id = hit.patent_id;
  const parts = Object.entries(hit).filter(([name, value]) => name.startsWith("from_") && Math.abs(value) >= 0.05);
  hit.evidence = `score ${hit.score.toFixed(1)}: `
    + parts.map(([name, value]) => `${name.slice(5)} ${value.toFixed(1)}`).join(", ");
  for (const field of item.querySelectorAll("[data-show]")) field.textContent = hit[field.dataset.show] ?? "";
  if (hit.url) item.querySelector("a").href = hit.url;
  for (const button of item.querySelectorAll("[data-mark]")) button.onclick = () => toggle(hit.patent_id, button.dataset.mark);
  return item;
}

async function rank(focus = 0) {
  byId("status").textContent = "Ranking…";
  const { hits, notes } = await call("rank", { ...query(), top });
  byId("results").replaceChildren(...hits.map(resultItem));
  byId("status").textContent = [`${hits.length} best matches, one for each family.`, ...notes].join("\n");
  byId("more").hidden = hits.length < top;
  byId("trend").hidden = true;
  showMarks();
  byId("results").children[focus]?.focus();
}

async function listSaved() {
  const { names } = await call("names");
  byId("saved").replaceChildren(...names.map((name) => new Option(name, name, false, name === opened)));
  byId("opening").hidden = !names.length;
}

async function save() {
  byId("status").textContent = "Saving…";
  const name = byId("name").value.trim();
  const { results } = await call("save", { ...query(), name });
  [opened, unsaved] = [name, false];
  await listSaved();
  showMarks();
  byId("open-report").hidden = true;
  byId("status").textContent = `Saved “${name}” with ${results.toLocaleString("en")} results.`;
}

const forms = {
  query: () => { top = PAGE; return rank(); },
  saving: save,
  async opening() {
    if (unsaved && !confirm("Your marks are not saved. Discard them?")) return;
    const saved = await call("open", { name: byId("saved").value });
    opened = byId("name").value = byId("saved").value;
    [byId("numbers").value, byId("text").value, top, unsaved] = [saved.numbers, saved.text, PAGE, false];
    marks = new Map(["relevant", "irrelevant"].flatMap((mark) => saved[mark].map((id) => [id, mark])));
    byId("open-report").hidden = true;
    await rank();
  },
  async lookup() {
    const { image, note } = await call("trend", { term: byId("term").value });
    Object.assign(byId("chart"), { src: image, alt: `Trend of ${byId("term").value}` });
    byId("trend-note").textContent = note;
    byId("trend").hidden = false;
    byId("trend").scrollIntoView();
  },
};
for (const [id, action] of Object.entries(forms)) {
  byId(id).onsubmit = (event) => { event.preventDefault(); run(action); };
}
byId("more").onclick = () => run(() => { top += PAGE; return rank(top - PAGE); });
byId("report").onclick = () => byId("saving").reportValidity() && run(async () => {
  await save();
  byId("status").textContent = "Making the report…";
  Object.assign(byId("open-report"), { href: (await call("report", { name: opened })).url, hidden: false }).focus();
  byId("status").textContent = "The report is ready.";
});

document.onkeydown = (event) => {
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const item = event.target.closest("#results li"), key = event.key.toLowerCase();
  if (item && (key === "y" || key === "n")) toggle(item.dataset.id, key === "y" ? "relevant" : "irrelevant");
  if (["j", "y", "n"].includes(key)) (item ? item.nextElementSibling : byId("results").firstElementChild)?.focus();
  if (key === "k") item?.previousElementSibling?.focus();
  if (key === "r") run(rank);
};
window.onbeforeunload = (event) => { if (unsaved) event.preventDefault(); };
run(listSaved);
