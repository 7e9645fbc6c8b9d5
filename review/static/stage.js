// The player and the cameras' timelines: what is on the screen, and where it lies in time.
import { download, get, turns } from "api";
import { clockFrom, clockOf, fill, timeOf, zoneOf } from "common";
import { Player, shortfall } from "player";
import { Timeline } from "timeline";

const LEAD_SECONDS = 3;
const GROWING_MS = 2000;
const HELD_PIECES = 8;

export class Stage {
  lanes = new Map();
  #timelines = new Map();
  #pieces = new Map();
  #turn = turns();

  constructor({ onseek, onspan, onmark }) {
    this.handlers = { onspan, onmark, onseek: (lane, at) => (onseek(), this.showMoment(lane, at)) };
    this.player = new Player(document.querySelector("#player"), "Choose an event, or a moment on a timeline.");
    this.player.onposition = (at) => this.#point(at);
  }

  async refresh() {
    for (const found of await get("lanes")) {
      const load = (start, end, pixels) => get("timeline", { lane: found.key, start, seconds: end - start, pixels });
      this.lanes.set(found.key, Object.assign(this.lanes.get(found.key) ?? { load, name: found.camera }, found));
    }
    const all = [...this.lanes.values()];
    const groups = [
      all.filter((lane) => !lane.files.length),
      ...all.filter((lane) => lane.files.length).map((lane) => [lane]),
    ];
    const [known, kept] = [this.#timelines, new Map()];
    for (const lanes of groups.filter((group) => group.length)) {
      const key = JSON.stringify(lanes.map((lane) => lane.key));
      const extent = [Math.min(...lanes.map((lane) => lane.start)), Math.max(...lanes.map((lane) => lane.end))];
      known.get(key)?.grow(extent);
      kept.set(key, known.get(key) ?? this.#timelineOf(lanes, extent));
    }
    this.#timelines = kept;
    if ([...kept.keys()].join() !== [...known.keys()].join()) {
      fill(
        document.querySelector("#timelines"),
        [...kept.values()].map((timeline) => timeline.element),
      );
    }
    document.querySelector("#about-timelines").hidden = !kept.size;
    this.#point(this.player.position);
  }

  label(lane, at) {
    if (!lane.files.length) return `${clockOf(at, offsetAt(lane, at))} ${zoneOf(offsetAt(lane, at))}`;
    const [name, start] = lane.files.findLast(([, from]) => from <= at + 1e-3) ?? lane.files[0];
    return `${name} · ${timeOf(at - start)}`;
  }

  // From its clip, which is there at once. If that starts late or is gone, from the recording.
  async showEvent(event, from = null) {
    const isLatest = this.#turn();
    const { zero, clip, lane: key } = event;
    const [start, end] = [zero + event.start_seconds, zero + event.end_seconds];
    const clock = event.start_time && clockFrom(event.start_time, start);
    const common = {
      title: [event.camera, event.guess].filter(Boolean).join(" · ") || event.file,
      label: clock || ((at) => `${event.file} · ${timeOf(at - zero)}`),
      event: { start, end, peak: zero + event.peak_seconds, box: event.box },
    };
    const fromRecording = async (at, unless) => {
      const moment = key ? await this.#momentAt({ lane: key, at, event: event.id }) : {};
      if (!isLatest()) return true;
      const isRecorded = moment.url && moment.url !== unless && !moment.url.startsWith("events");
      if (isRecorded) this.#show(key, { ...common, ...moment, ended: goOn });
      return isRecorded;
    };
    const whenLonger = (at) =>
      setTimeout(async () => {
        const [later] = await get("events", { id: event.id });
        if (isLatest() && later) this.showEvent(later, at);
      }, GROWING_MS);
    const goOn = (at) => {
      const { url, until } = this.player.moment;
      if (event.state === "open") whenLonger(at);
      else if (at < end - 1) fromRecording((until ?? at + 0.3) + 1e-3, url);
    };
    const lead = Math.max(start - LEAD_SECONDS, zero);
    const poster = event.has_picture ? `events/${event.id}/picture` : undefined;
    const lacking = async () =>
      (await fromRecording(lead)) ||
      (await fromRecording(start)) ||
      this.#show(key, { ...common, at: start, poster, note: "Neither its clip nor its recording is there any more." });
    const startsLate = clip && clip[0] > event.start_seconds + 0.5;
    if (!clip || startsLate) this.#show(key, { ...common, at: lead, note: "Loading…" });
    if (!clip) return lacking();
    if (startsLate && (await fromRecording(lead))) {
      const run = () => fromRecording(zero + event.peak_seconds - LEAD_SECONDS);
      return isLatest() && this.player.offer("This is a long event.", { text: "Go to its peak", run });
    }
    const note =
      event.state === "open" ? "It is still going on." : shortfall(clip, event.start_seconds, event.end_seconds);
    this.#show(key, {
      ...common,
      url: `events/${event.id}/clip?${event.state}=${clip[1]}`,
      origin: zero + clip[0],
      at: from ?? zero + clip[0],
      note,
      ended: goOn,
      failed: lacking,
    });
  }

  async showMoment(lane, at, { onlyIfThere = false } = {}) {
    const isLatest = this.#turn();
    const label = (later) => this.label(lane, later);
    if (!onlyIfThere) this.#show(lane.key, { title: lane.camera, label, at, note: "Loading…" });
    const moment = await this.#momentAt({ lane: lane.key, at });
    if (!isLatest() || (onlyIfThere && (!moment.url || moment.url === this.player.moment.url))) return;
    const ended = (last) => this.showMoment(lane, (moment.until ?? last + 0.3) + 1e-3, { onlyIfThere: true });
    this.#show(lane.key, { title: lane.camera, label, at, ended, ...moment });
  }

  // A piece that the server has cut is held here, where it can be wound, and the next is asked for meanwhile.
  async #momentAt(query, andNext = true) {
    const moment = await get("moment", query);
    if (!moment.url?.includes("/pieces/")) return moment;
    if (!this.#pieces.has(moment.url)) this.#pieces.set(moment.url, download(moment.url));
    for (const [url, old] of [...this.#pieces].slice(0, -HELD_PIECES)) {
      if (url !== moment.url) this.#pieces.delete(url) && old.then(URL.revokeObjectURL, () => {});
    }
    const url = await this.#pieces
      .get(moment.url)
      .catch((error) => void (this.#pieces.delete(moment.url), (moment.note = error.message)));
    if (url && andNext) this.#momentAt({ ...query, at: moment.until + 1e-3 }, false);
    return { ...moment, url };
  }

  #show(key, moment) {
    this.key = key;
    this.player.show(moment);
    this.#point(moment.at, true);
  }

  #point(at, reveal) {
    const lane = this.lanes.get(this.key);
    for (const timeline of this.#timelines.values()) {
      if (timeline.lanes.includes(lane)) timeline.point(lane, at, reveal);
      else if (timeline.cursor) timeline.point(null);
    }
  }

  #timelineOf(lanes, extent) {
    const [first] = lanes;
    const hasClock = !first.files.length;
    return new Timeline({
      ...this.handlers,
      lanes,
      extent,
      title: hasClock ? `By the clock (${zoneOf(offsetAt(first, first.end))})` : "With no clock time: files end to end",
      offsetAt: hasClock ? (at) => offsetAt(first, at) : null,
      label: (lane, at) => this.label(lane, at),
      height: lanes.length > 4 ? 32 : 44,
    });
  }
}

const offsetAt = (lane, at) => (lane.offsets.findLast(([since]) => since <= at) ?? lane.offsets[0])[1];
