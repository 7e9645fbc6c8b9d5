// The review page: its parts, its keys, and the watch for new events.
import { get, Unreachable } from "api";
import { Cameras } from "cameras";
import { Learn } from "learn";
import { Queue } from "queue";
import { Search } from "search";
import { Stage } from "stage";

const POLL_MS = 1000;
// After a verdict, the next clip has the server to itself for this long.
const CALM_MS = 400;
const TROUBLE_MS = 10_000;
const $ = (selector) => document.querySelector(selector);

const stage = new Stage({
  onseek: () => queue.leave(),
  onspan: (id) => queue.select(id),
  onmark: (...span) => queue.add(...span),
});
let changedAt = -Infinity;
const queue = new Queue(stage, () => {
  changedAt = performance.now();
  if (!$("#learn").hidden) learn.open();
});
const search = new Search(stage, () => queue.leave());
const learn = new Learn(queue);
const panels = { cameras: new Cameras(stage), learn };

function openTab(name) {
  for (const tab of document.querySelectorAll("[role=tab]")) {
    const own = tab.getAttribute("aria-controls");
    tab.setAttribute("aria-selected", own === name);
    $(`#${own}`).hidden = own !== name;
  }
  panels[name]?.open();
}

const actions = {
  right: () => queue.judge("right"),
  wrong: () => queue.judge("wrong"),
  previous: () => queue.step(-1),
  next: () => queue.step(1),
  undo: () => queue.undo(),
  like: () => (openTab("search"), search.like()),
};
const keys = { " ": () => stage.player.toggle() };
for (const [id, action] of Object.entries(actions)) {
  $(`#${id}`).onclick = keys[$(`#${id}`).getAttribute("aria-keyshortcuts").toLowerCase()] = action;
}
for (const tab of document.querySelectorAll("[role=tab]"))
  tab.onclick = () => openTab(tab.getAttribute("aria-controls"));

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isTaken = event.target.matches(
    key === " " ? "input, select, button:not(.event)" : "input[type=search], select",
  );
  // A key that is held down must not judge events that no one has seen.
  if (!keys[key] || isTaken || event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !"np".includes(key)))
    return;
  event.preventDefault();
  keys[key]();
});

let calming;
let isCutOff = false;
function complain(error) {
  Object.assign($("#trouble"), { textContent: error.message, hidden: false });
  clearTimeout(calming);
  isCutOff = error instanceof Unreachable;
  if (!isCutOff) calming = setTimeout(() => ($("#trouble").hidden = true), TROUBLE_MS);
}
addEventListener("unhandledrejection", (event) => (event.preventDefault(), complain(event.reason)));
$("#trouble").onclick = () => ($("#trouble").hidden = true);

let seen;
async function follow() {
  try {
    const version = String(await get("version"));
    if (isCutOff) [$("#trouble").hidden, isCutOff] = [true, false];
    if (version !== seen && performance.now() > changedAt + CALM_MS) {
      seen = version;
      await queue.refresh();
      await stage.refresh();
    }
  } finally {
    setTimeout(follow, POLL_MS);
  }
}
follow();
