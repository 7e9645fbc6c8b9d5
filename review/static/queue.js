// The list of events, and the verdicts on them. A verdict is shown only once the server has it on the disk.
import { get, send, turns } from "api";
import { button, counted, fill, html, timeOf } from "common";

const PAGE = 40;
const VERDICTS = { open: "Not judged", right: "Right", wrong: "Wrong" };
const $ = (selector) => document.querySelector(selector);

export class Queue {
  ids = [];
  current = null;
  tally = {};
  #events = new Map();
  #rows = new Map();
  #new = new Set();
  #undoable = [];
  #listed = [0, PAGE];
  #turn = turns();
  #work = Promise.resolve();

  constructor(stage, onchange) {
    Object.assign(this, { stage, onchange, list: $("#events ol"), filters: $("#events form") });
    this.filters.onchange = (change) => (change.target.blur(), this.refresh({ anew: true }));
    this.list.onscroll = () => this.#extend();
    this.#mark();
  }

  // What was judged here keeps its place until the filters change, so that Previous finds it.
  async refresh({ anew = false } = {}) {
    const isLatest = this.#turn();
    const { ids, choices } = await get(
      "queue",
      Object.fromEntries([...new FormData(this.filters)].filter(([, value]) => value)),
    );
    if (!isLatest()) return;
    const [before, now, judged] = [new Set(this.ids), new Set(ids), new Set(this.#undoable.map(([id]) => id))];
    if (!anew) {
      for (const id of ids) if (before.size && !before.has(id)) this.#new.add(id);
      this.ids.forEach((id, place) => {
        if (!now.has(id) && (judged.has(id) || id === this.current))
          ids.splice(ids.indexOf(this.ids[place - 1]) + 1, 0, id);
      });
    } else this.#listed = [0, PAGE];
    this.ids = ids;
    this.#offer(choices);
    await this.#list({ again: true });
    if (anew || (!before.size && !this.stage.player.moment)) {
      this.list.scrollTop = 0;
      const first = ids.find((id) => this.#events.has(id) && !this.#events.get(id).verdict) ?? ids[0];
      await (first ? this.select(first) : this.leave());
    }
  }

  async select(id) {
    this.current = id;
    const place = this.ids.indexOf(id);
    const [from, to] = this.#listed;
    const isFar = place >= 0 && (place < from || place >= to);
    if (isFar) this.#listed = [Math.max(place - PAGE / 2, 0), place + PAGE];
    await this.#fetch([id]);
    if (this.current !== id) return;
    this.#new.delete(id);
    this.stage.showEvent(this.#events.get(id));
    if (isFar) await this.#list();
    this.#mark();
    this.#reveal(id);
    this.#extend();
  }

  // Something else is on the screen, which the keys must not judge.
  leave() {
    this.last = this.current ?? this.last;
    this.current = null;
    this.#mark();
  }

  step = (by) => this.#inTurn(() => this.#step(by));

  judge = (verdict) =>
    this.#inTurn(async () => {
      const id = this.current;
      if (!id) return;
      const before = this.#events.get(id).verdict;
      await this.#record(id, verdict);
      this.#undoable.push([id, before]);
      if (this.current === id) await this.#step(1);
    });

  undo = () =>
    this.#inTurn(async () => {
      if (!this.#undoable.length) return;
      const [id, before] = this.#undoable.at(-1);
      await this.#record(id, before);
      this.#undoable.pop();
      if (this.#events.has(id)) return this.select(id);
      this.ids = this.ids.filter((each) => each !== id);
      this.leave();
      await this.refresh();
    });

  add = (lane, start, end) =>
    this.#inTurn(async () => {
      const event = await send("POST", "events", { lane: lane.key, start, end });
      this.#undoable.push([event.id, null]);
      await this.refresh();
      await this.select(event.id);
      this.onchange();
    });

  // Keys may come faster than answers, and each must act on what the last one left.
  #inTurn(action) {
    const done = this.#work.then(action).finally(() => this.#mark());
    this.#work = done.catch(() => {});
    return done.then(); // Nothing has caught this one, so a failure is shown.
  }

  #step(by) {
    const id = this.ids[this.ids.indexOf(this.current ?? this.last) + (this.current || !this.last ? by : 0)];
    return id && this.select(id);
  }

  async #record(id, verdict) {
    const before = this.#events.get(id)?.verdict ?? "open";
    const [event] = await send("PUT", `events/${id}/verdict`, { verdict });
    if (event) this.#events.set(id, event);
    else this.#events.delete(id);
    this.tally[before] -= 1;
    this.tally[verdict ?? "open"] = (this.tally[verdict ?? "open"] ?? 0) + Number(Boolean(event));
    if (event) this.#rowOf(id);
    this.onchange();
  }

  async #fetch(ids, again = false) {
    const wanted = ids.filter((id) => again || !this.#events.has(id));
    for (let start = 0; start < wanted.length; start += 100) {
      for (const event of await get("events", { id: wanted.slice(start, start + 100) }))
        this.#events.set(event.id, event);
    }
  }

  // Only a window of the list is on the page. It grows as either end comes near.
  async #extend() {
    const { scrollTop, scrollHeight, clientHeight } = this.list;
    const [from, to] = this.#listed;
    if (!clientHeight || this.isExtending) return;
    const grown = [
      scrollTop < 200 ? Math.max(from - PAGE, 0) : from,
      scrollHeight - scrollTop < clientHeight + 600 && to < this.ids.length ? to + PAGE : to,
    ];
    if (grown.join() === this.#listed.join()) return;
    this.#listed = grown;
    this.isExtending = true;
    await this.#list().finally(() => (this.isExtending = false));
    if (grown[0] < from) this.list.scrollTop = scrollTop + this.list.scrollHeight - scrollHeight;
  }

  async #list({ again = false } = {}) {
    await this.#fetch(this.ids.slice(...this.#listed), again);
    const rows = this.ids
      .slice(...this.#listed)
      .filter((id) => this.#events.has(id))
      .map((id) => this.#rowOf(id));
    if (!rows.length) rows.push(this.#empty());
    if (rows.length !== this.list.children.length || rows.some((row, place) => row !== this.list.children[place]))
      fill(this.list, rows);
    this.#mark();
  }

  #rowOf(id) {
    const event = this.#events.get(id);
    const row =
      this.#rows.get(id) ??
      html(
        "li",
        {},
        button("", () => this.select(id), { class: "event", "data-id": id }),
      );
    this.#rows.set(id, row);
    if (row.shows === (row.shows = JSON.stringify(event))) return row;
    const when = event.start_time
      ? event.start_time.slice(0, 19).replace("T", " ")
      : `${event.file} · ${timeOf(event.start_seconds)}`;
    const standing = event.verdict
      ? html("span", { class: `judged ${event.verdict}` }, event.verdict)
      : html("span", { class: "note", title: "Peak score" }, event.peak_score.toFixed(2));
    fill(
      row.firstChild,
      event.has_picture
        ? html("img", { loading: "lazy", alt: "", src: `events/${id}/picture` })
        : html("span", { class: "blank" }),
      html(
        "span",
        {},
        html("span", { class: "first" }, html("b", {}, event.camera ?? event.file), standing),
        html("span", {}, event.guess),
        html(
          "span",
          { class: "note" },
          `${when} · ${Math.max(Math.round(event.end_seconds - event.start_seconds), 1)} s`,
        ),
      ),
    );
    return row;
  }

  #empty() {
    if (Object.values(this.tally).some(Boolean))
      return html("li", { class: "empty" }, "No event passes these filters.");
    const folder = this.list.dataset.folder;
    return html(
      "li",
      { class: "empty" },
      html("p", {}, "No events yet. Run one of these, and they will appear here."),
      html("code", {}, `vad-detect FOOTAGE --out ${folder}`),
      html("code", {}, `vad-watch SOURCE --out ${folder}`),
    );
  }

  #offer(choices) {
    this.tally = Object.fromEntries(choices.verdict);
    choices.verdict = Object.keys(VERDICTS).map((verdict) => [verdict]);
    choices.day.reverse();
    for (const [name, values] of Object.entries(choices)) {
      const select = this.filters.elements[name];
      const own = [...new Set([...values.map(([value]) => value), select.value])].filter(Boolean);
      if (select.lists === (select.lists = JSON.stringify(own))) continue;
      const chosen = select.value;
      fill(
        select,
        select.options[0],
        own.map((value) => new Option(name === "verdict" ? VERDICTS[value] : value, value)),
      );
      select.value = chosen;
    }
  }

  // Within the list alone: the page itself must stay where it is.
  #reveal(id) {
    const [row, list] = [this.#rows.get(id), this.list].map(
      (element) => element?.isConnected && element.getBoundingClientRect(),
    );
    if (row)
      this.list.scrollTop +=
        Math.min(row.top - list.top, 0) ||
        Math.max(Math.min(row.bottom + row.height - list.bottom, row.top - list.top), 0);
  }

  #mark() {
    const { open = 0, right = 0, wrong = 0 } = this.tally;
    const place = this.ids.indexOf(this.current);
    for (const [id, row] of this.#rows) {
      row.firstChild.setAttribute("aria-current", id === this.current);
      row.firstChild.classList.toggle("new", this.#new.has(id));
    }
    for (const verdict of ["right", "wrong"]) {
      $(`#${verdict}`).disabled = !this.current;
      $(`#${verdict}`).setAttribute("aria-pressed", this.#events.get(this.current)?.verdict === verdict);
    }
    $("#previous").disabled = !this.ids.length || place === 0;
    $("#next").disabled = !this.ids.length || place === this.ids.length - 1;
    $("#undo").disabled = !this.#undoable.length;
    const parts = [
      counted(open + right + wrong, "event"),
      ...Object.entries({ right, wrong, "to judge": open }).map(([name, n]) => `${n.toLocaleString("en")} ${name}`),
    ];
    $("#tally").textContent = open + right + wrong ? parts.join(" · ") : "";
  }
}
