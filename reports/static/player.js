// The one player. Its times are positions on the source's own axis, whatever file stands in for the source.
//
// A moment has a `title` and a `label` for positions. With a `url` it has the `origin`, where that file starts, and
// the position to start `at`. It may have a `note`, an `action`, a `poster`, a `shape`, an `event` with its `box`,
// the `duration` that the file must have, and callbacks for when it has `ended` or `failed` to open.
import { button, clamp, fill, html, timeOf } from "common";

const SPEEDS = [1, 2, 4, 0.5];
const LATE_SECONDS = 0.5;
// A box is around what moved at the peak. Further from it than this, things may have moved on.
const PEAK_SECONDS = 2;

export class Player {
  moment = null;
  onposition = () => {};

  constructor(root, idle) {
    this.video = html("video", { playsinline: "", preload: "auto", onclick: () => this.toggle() });
    this.video.muted = true;
    this.box = html("div", { class: "box", hidden: "" });
    this.cover = html("p", { class: "cover" }, idle);
    this.note = html("p", { class: "status", role: "status" });
    this.frame = html("div", { class: "frame" }, this.video, this.box);
    this.screen = html("div", { class: "screen" }, this.frame, this.cover, this.note);
    this.start = button("Play", () => this.toggle(), { class: "start" });
    this.slider = html("input", { type: "range", min: 0, max: 0, step: "any", "aria-label": "Position" });
    this.slider.oninput = () => (this.video.currentTime = this.slider.value);
    this.time = html("span", { class: "time" });
    this.title = html("b", { class: "title" });
    const speed = button(
      "1×",
      () => {
        const rate = SPEEDS[(SPEEDS.indexOf(this.video.playbackRate) + 1) % SPEEDS.length];
        this.video.defaultPlaybackRate = this.video.playbackRate = rate;
        speed.textContent = `${rate}×`;
      },
      { title: "Speed" },
    );
    const enlarge = this.screen.requestFullscreen && button("Full screen", () => this.screen.requestFullscreen());
    const controls = html("div", { class: "controls" }, this.start, this.slider, speed, enlarge);
    fill(root, html("div", { class: "caption" }, this.title, this.time), this.screen, controls);
    root.classList.add("player");

    for (const name of ["timeupdate", "seeking", "durationchange", "play", "pause", "emptied"]) {
      this.video.addEventListener(name, () => this.#follow());
    }
    this.video.addEventListener("loadedmetadata", () => this.#opened());
    this.video.addEventListener("ended", () => this.moment.ended?.(this.position));
    this.video.addEventListener("error", () => this.#failed());
    this.#follow();
  }

  get position() {
    return this.video.readyState ? this.moment.origin + this.video.currentTime : this.moment?.at;
  }

  show(moment, { play = true } = {}) {
    const isLoaded = moment.url === this.video.getAttribute("src") && this.video.readyState && !this.video.error;
    this.moment = moment;
    this.plays = play;
    this.title.textContent = this.title.title = moment.title;
    this.video.poster = moment.poster ?? "";
    if (!moment.url) return this.#refuse(moment.note);
    this.cover.hidden = true;
    this.#say(moment.note);
    if (isLoaded) this.#opened();
    else this.video.src = moment.url;
    this.#follow();
  }

  toggle() {
    if (!this.video.readyState) return;
    if (this.video.paused) this.#play();
    else this.video.pause();
  }

  offer(note, action) {
    this.moment.action = action;
    this.#say(note);
  }

  // A newer request interrupts this one, which is no fault.
  #play = () => this.video.play().catch(() => {});

  #say(text) {
    const { action } = this.moment;
    fill(this.note, text, action && " ", action && button(action.text, action.run, { class: "link" }));
  }

  // Nothing of an earlier moment may stay on the screen under this one's name.
  #refuse(reason) {
    this.video.removeAttribute("src");
    this.video.load();
    this.cover.textContent = reason;
    this.cover.hidden = false;
    this.#say("");
    this.#follow();
  }

  #opened() {
    const { video, moment } = this;
    if (moment.duration && Math.abs(video.duration - moment.duration) > Math.max(1, moment.duration / 1000)) {
      return this.#fallBack("This recording has changed since it was scored.");
    }
    this.frame.style.setProperty("--shape", moment.shape ?? video.videoWidth / video.videoHeight);
    video.currentTime = clamp(moment.at - moment.origin, 0, video.duration);
    // At its very end, a video would start again.
    if (this.plays && video.currentTime > 0 && video.currentTime > video.duration - 0.05) moment.ended?.(this.position);
    else if (this.plays) this.#play();
    else video.pause();
  }

  #failed() {
    if (!this.video.getAttribute("src")) return;
    if (!this.video.videoWidth) return this.#fallBack(this.moment.missing ?? "This cannot be played.");
    this.video.pause();
    this.#say(`The file is damaged at ${this.moment.label(this.position)}, and cannot be played past that.`);
  }

  #fallBack(reason) {
    if (this.moment.failed) this.moment.failed(reason);
    else this.#refuse(reason);
  }

  #follow() {
    const { video, moment, position } = this;
    this.start.textContent = video.paused ? "Play" : "Pause";
    this.start.disabled = this.slider.disabled = !video.readyState;
    this.slider.max = Number.isFinite(video.duration) ? video.duration : 0;
    this.slider.value = video.currentTime;
    if (!moment) return;
    this.time.textContent = position == null ? "" : moment.label(position);
    this.slider.setAttribute("aria-valuetext", this.time.textContent);
    const { start, end, peak, box } = moment.event ?? {};
    const share = (at) => `${clamp((100 * (at - moment.origin)) / (video.duration || Infinity), 0, 100) || 0}%`;
    this.slider.style.setProperty("--from", share(start));
    this.slider.style.setProperty("--to", share(end));
    this.box.hidden = !(box && video.readyState && start <= position && position <= end && box.join() !== "0,0,1,1");
    this.box.classList.toggle("faint", Math.abs(position - peak) > PEAK_SECONDS);
    if (box) this.box.style.inset = [box[1], 1 - box[2], 1 - box[3], box[0]].map((side) => `${100 * side}%`).join(" ");
    this.onposition(position);
  }
}

// What to say of a clip that does not hold all of its event.
export function shortfall([from, to], start, end) {
  const parts = [
    from > start + LATE_SECONDS && `starts ${timeOf(from - start, 0)} into the event, to show its peak`,
    to < end - 2 * LATE_SECONDS && `stops ${timeOf(end - to, 0)} before the event does`,
  ].filter(Boolean);
  return parts.length ? `This clip ${parts.join(", and ")}.` : "";
}
