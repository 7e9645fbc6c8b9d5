// Scores over time, for one or more lanes that share an axis. It zooms, and works by pointer or by keyboard.
//
// A lane has a `name`, a `threshold`, and `load(from, to, pixels)`, which gives or promises {steps, spans}.
// A step is [start, end, score], and a span is [start, end, kind, id]. It may have `files`, each [name, start, end].
import { button, clamp, clockOf, fill, html, svg, timeOf } from "common";
import { saveFigure } from "figure";

const DAY = 86400;
const TICKS = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200].concat(
  [1, 2, 7, 14, 28, 91, 364, 3640].map((days) => days * DAY),
);
const [TICK_PIXELS, AXIS, STRIP, BETWEEN, LEAST_SECONDS, DRAG_PIXELS] = [76, 22, 9, 5, 2, 5];
const HELP = "Arrows move, Enter plays, + and − zoom, 0 shows all. Shift and arrows select a stretch.";

const digits = (score) => String(Number(score.toPrecision(3)));

export class Timeline {
  #drawn = 0;
  #loaded = new Map();

  // `offsetAt` gives a clock's offset from UTC, and makes the axis a clock. `range` is of the scores.
  constructor({ lanes, extent, title, offsetAt, label, onseek, onspan, onmark, range = [0, 1], height = 44, saves }) {
    Object.assign(this, { lanes, extent, offsetAt, label, onseek, onspan, onmark, range, height });
    this.view = [...extent];
    this.left = lanes[0].name ? 0 : 10 + 7 * Math.max(...range.map((score) => digits(score).length));
    this.picture = svg("svg", { height: lanes.length * (height + BETWEEN) + AXIS, role: "group", "aria-label": title });
    this.axis = svg("g", { class: "axis" });
    this.parts = new Map(lanes.map((lane) => [lane, this.#laneElement(lane, title)]));
    this.picture.append(this.axis, ...this.parts.values());
    this.hint = html("span", { class: "note hint" });
    this.offer = html("div", { class: "offer", hidden: "" });
    const tools = [
      button("‹", () => this.#pan(-0.5), { "aria-label": "Earlier" }),
      button("›", () => this.#pan(0.5), { "aria-label": "Later" }),
      button("−", () => this.#zoom(4), { "aria-label": "Zoom out" }),
      button("+", () => this.#zoom(1 / 4), { "aria-label": "Zoom in" }),
      button("All", () => this.setView(...this.extent)),
      saves && button("Save", () => saveFigure(this, title), { title: "As SVG" }),
    ];
    const caption = html(
      "figcaption",
      {},
      html("span", { class: "name" }, title),
      this.hint,
      html("span", { class: "tools" }, tools),
    );
    this.element = html("figure", { class: "timeline" }, caption, this.picture, this.offer);
    this.picture.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });

    // A page may have thousands, so each is drawn once it is near the screen.
    const resized = new ResizeObserver(() => this.picture.clientWidth !== this.width && this.draw());
    new IntersectionObserver((seen) => seen.at(-1).isIntersecting && resized.observe(this.element), {
      rootMargin: "400px",
    }).observe(this.element);
  }

  x = (at) => this.left + ((at - this.view[0]) / (this.view[1] - this.view[0])) * (this.width - this.left);
  at = (x) => this.view[0] + ((x - this.left) / (this.width - this.left)) * (this.view[1] - this.view[0]);

  setView(from, to) {
    const [first, last] = this.extent;
    const length = Math.min(Math.max(to - from, LEAST_SECONDS), last - first);
    const start = clamp((from + to - length) / 2, first, last - length);
    this.view = [start, start + length];
    this.draw();
  }

  // More footage has come. A view that reached the end goes on doing so.
  grow(extent) {
    const [wasWhole, wasLatest] = [this.view[0] <= this.extent[0] + 1e-3, this.view[1] >= this.extent[1] - 1e-3];
    const shift = wasLatest ? extent[1] - this.extent[1] : 0;
    this.extent = extent;
    this.setView(...(wasWhole && wasLatest ? extent : this.view.map((at) => at + shift)));
  }

  // Where the player is. With `reveal`, the view moves there if need be.
  point(lane, at, reveal = false) {
    this.cursor = lane && at != null ? { lane, at } : null;
    const half = (this.view[1] - this.view[0]) / 2;
    if (reveal && this.cursor && (at < this.view[0] || at > this.view[1])) this.setView(at - half, at + half);
    this.element.classList.toggle("current", Boolean(this.cursor));
    this.#drawMarks();
  }

  draw(width = this.picture.clientWidth || 600) {
    this.width = width;
    this.picture.setAttribute("viewBox", `0 0 ${this.width} ${this.picture.getAttribute("height")}`);
    const turn = ++this.#drawn;
    this.#drawAxis();
    for (const lane of this.lanes) {
      const found = lane.load(...this.view, Math.round(this.width));
      if (!(found instanceof Promise)) this.#loaded.set(lane, found);
      else found.then((late) => late && turn === this.#drawn && this.#loaded.set(lane, late) && this.#drawLane(lane));
      this.#drawLane(lane);
    }
    this.#drawMarks();
  }

  #laneElement(lane, title) {
    const part = svg("g", {
      class: "lane",
      transform: `translate(0 ${this.lanes.indexOf(lane) * (this.height + BETWEEN)})`,
      tabindex: 0,
      role: "slider",
      "aria-label": `Timeline of ${lane.name ?? title}`,
      "aria-description": HELP,
      "aria-valuenow": 0,
      onkeydown: (event) => this.#key(lane, event),
      onpointerdown: (event) => this.#press(lane, event),
      onpointermove: (event) => (this.hint.textContent = this.label(lane, this.#under(event))),
      onpointerleave: () => (this.hint.textContent = ""),
      onfocus: () => part.matches(":focus-visible") && (this.hint.textContent = HELP),
      onblur: () => (this.hint.textContent = ""),
    });
    part.append(svg("g"), svg("g"));
    return part;
  }

  #drawAxis() {
    const [from, to] = this.view;
    const step =
      TICKS.find((each) => this.x(from + each) - this.left >= TICK_PIXELS * (this.offsetAt && each < 60 ? 1.6 : 1)) ??
      TICKS.at(-1);
    const top = this.lanes.length * (this.height + BETWEEN) - BETWEEN;
    const offset = this.offsetAt?.(from) ?? 0;
    const marks = [];
    for (let at = Math.ceil((from + offset) / step) * step - offset; at <= to; at += step) {
      const x = this.x(at);
      const text = this.#tick(at, step, !marks.length);
      const half = 3.4 * text.length;
      marks.push(svg("line", { x1: x, x2: x, y1: top, y2: top + 4 }));
      marks.push(svg("text", { x: clamp(x, half, this.width - half), y: top + 16, "text-anchor": "middle" }, text));
    }
    if (this.left) {
      for (const score of this.range) {
        const y = clamp(this.#y(score) + 4, 9, this.height);
        marks.push(svg("text", { x: this.left - 4, y, "text-anchor": "end" }, digits(score)));
      }
    }
    fill(this.axis, marks);
  }

  #tick(at, step, isFirst) {
    if (!this.offsetAt) return timeOf(at, step < 1 ? 1 : 0);
    const offset = this.offsetAt(at);
    const time = clockOf(at + 1e-3, offset).slice(11, step < 60 ? 19 : 16);
    const form = { day: "numeric", month: "short", timeZone: "UTC", year: step > 30 * DAY ? "numeric" : undefined };
    const day = new Date(1000 * (at + offset + 1e-3)).toLocaleDateString("en-GB", form);
    if (step < 1 && Math.abs(at - Math.round(at)) > 0.05) return "";
    return step >= DAY || /^[0:]+$/.test(time) ? day : isFirst ? `${day} ${time}` : time;
  }

  #y = (score) => this.height - ((this.height - STRIP - 1) * (score - this.range[0])) / (this.range[1] - this.range[0]);

  // Left and right, within the picture and at least so wide.
  #between(start, end, least) {
    const left = clamp(this.x(start), this.left, this.width - least);
    return [left, clamp(this.x(end), left + least, this.width)].map((x) => Number(x.toFixed(1)));
  }

  #drawLane(lane) {
    const { height, width, left, view } = this;
    const { steps = [], spans = [] } = this.#loaded.get(lane) ?? {};
    const isShown = ([start, end]) => start < view[1] && end > view[0];
    const runs = [];
    for (const [start, end, score] of steps.filter(isShown)) {
      const [from, to] = this.#between(start, end, 0.5);
      const y = this.#y(score).toFixed(1);
      if (!(from - runs.at(-1)?.to < 0.6)) runs.push({ from, line: `M${from} ${y}` });
      Object.assign(runs.at(-1), { to, line: `${runs.at(-1).line}V${y}H${to}` });
    }
    const path = (name, parts) => svg("path", { class: name, d: parts.join("") });
    const bar = (from, to, top, bottom) => `M${from} ${top}H${to}V${bottom}H${from}Z`;
    const kinds = Object.entries(Object.groupBy(spans.filter(isShown), (span) => span[2])).map(([kind, own]) =>
      path(
        `span ${kind}`,
        own.map(([start, end]) =>
          bar(...this.#between(start, end, 2), ...(kind === "true" ? [STRIP, height] : [0, STRIP - 2])),
        ),
      ),
    );
    const files = (lane.files ?? [])
      .map(([name, ...ends]) => [name, ...this.#between(...ends, 0)])
      .filter(([name, from, to]) => to - from > 7 * name.length)
      .map(([name, , to]) => svg("text", { class: "file", x: to - 4, y: STRIP + 11, "text-anchor": "end" }, name));
    const level = this.#y(lane.threshold);
    fill(
      this.parts.get(lane).firstChild,
      svg("rect", { class: "ground", x: left + 0.5, y: 0.5, width: width - left - 1, height: height - 1 }),
      path(
        "footage",
        runs.map(({ from, to }) => bar(from, to, 0, height)),
      ),
      kinds,
      path(
        "area",
        runs.map(({ from, line }) => `${line}V${height}H${from}Z`),
      ),
      path(
        "scores",
        runs.map(({ line }) => line),
      ),
      level >= 0 && level <= height && svg("line", { class: "threshold", x1: left, x2: width, y1: level, y2: level }),
      files,
      lane.name && svg("text", { class: "camera", x: 5, y: STRIP + 11 }, lane.name),
    );
  }

  #drawMarks() {
    if (!this.width) return;
    for (const [lane, part] of this.parts) {
      const marks = [];
      if (this.selection?.lane === lane) {
        const [from, to] = this.#between(...this.#selected, 1);
        marks.push(svg("rect", { class: "selection", x: from, width: to - from, height: this.height }));
      }
      const { at } = this.cursor?.lane === lane ? this.cursor : {};
      if (at >= this.view[0] && at <= this.view[1]) {
        marks.push(svg("line", { class: "playhead", x1: this.x(at), x2: this.x(at), y2: this.height }));
        part.setAttribute(
          "aria-valuenow",
          Math.round((100 * (at - this.extent[0])) / (this.extent[1] - this.extent[0])),
        );
        part.setAttribute("aria-valuetext", this.label(lane, at));
      }
      fill(part.lastChild, marks);
    }
  }

  get #selected() {
    return [this.selection.from, this.selection.to].sort((a, b) => a - b);
  }

  #under = (event) => clamp(this.at(event.clientX - this.picture.getBoundingClientRect().left), ...this.view);

  #press(lane, down) {
    if (down.button) return;
    const part = this.parts.get(lane);
    const from = this.#under(down);
    const listening = new AbortController();
    const on = (name, listener) => part.addEventListener(name, listener, { signal: listening.signal });
    this.#select(null);
    part.setPointerCapture(down.pointerId);
    on("pointermove", (move) => {
      if (this.selection || Math.abs(move.clientX - down.clientX) > DRAG_PIXELS)
        this.#select({ lane, from, to: this.#under(move) });
    });
    on("pointercancel", () => (listening.abort(), this.#select(null)));
    on("pointerup", () => {
      listening.abort();
      if (this.selection) return this.#offer();
      const isOnStrip = down.clientY - part.getBoundingClientRect().top < STRIP + 3;
      const away = ([start, end]) => Math.max(this.x(start) - this.x(from), this.x(from) - this.x(end));
      const [span] = (this.#loaded.get(lane)?.spans ?? [])
        .filter((each) => each[3] != null && away(each) < 4)
        .sort((a, b) => away(a) - away(b));
      if (span && isOnStrip && this.onspan) this.onspan(span[3]);
      else this.onseek(lane, from);
    });
  }

  #select(selection) {
    this.selection = selection;
    this.offer.hidden = true;
    this.#drawMarks();
  }

  #offer() {
    const { lane } = this.selection;
    const [from, to] = this.#selected;
    const after = (action) => () => (this.#select(null), this.parts.get(lane).focus({ preventScroll: true }), action());
    const zoom = after(() => this.setView(from, to));
    if (!this.onmark) return zoom();
    fill(
      this.offer,
      html("span", {}, `${timeOf(to - from)} from ${this.label(lane, from)}`),
      button(
        "Mark as a missed event",
        after(() => this.onmark(lane, from, to)),
        { class: "primary" },
      ),
      button("Zoom in", zoom),
      button(
        "Cancel",
        after(() => {}),
      ),
    );
    this.offer.hidden = false;
    this.offer.children[1].focus();
  }

  #zoom(factor, around = this.cursor?.at) {
    const [from, to] = this.view;
    const centre = around >= from && around <= to ? around : (from + to) / 2;
    this.setView(centre + (from - centre) * factor, centre + (to - centre) * factor);
  }

  #pan(share) {
    this.setView(...this.view.map((at) => at + share * (this.view[1] - this.view[0])));
  }

  // A plain turn of the wheel is left to scroll the page. A pinch comes as one with Ctrl.
  #wheel(event) {
    if (event.ctrlKey || event.metaKey) this.#zoom(Math.exp(clamp(event.deltaY / 100, -0.7, 0.7)), this.#under(event));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.#pan(event.deltaX / this.width);
    else return;
    event.preventDefault();
  }

  #key(lane, event) {
    const at = this.cursor?.lane === lane ? this.cursor.at : this.view[0];
    const move = (steps) => {
      const to = clamp(at + (steps * (this.view[1] - this.view[0])) / 50, ...this.extent);
      this.#select(event.shiftKey ? { lane, from: this.selection?.from ?? at, to } : null);
      this.point(lane, to, true);
      this.hint.textContent = this.label(lane, to);
    };
    const action = {
      ArrowLeft: () => move(-1),
      ArrowRight: () => move(1),
      Enter: () => (this.selection ? this.#offer() : this.onseek(lane, at)),
      Escape: () => this.#select(null),
      "+": () => this.#zoom(1 / 2),
      "=": () => this.#zoom(1 / 2),
      "-": () => this.#zoom(2),
      0: () => this.setView(...this.extent),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  }
}
