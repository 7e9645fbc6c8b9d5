// A camera's threshold, with what it would give; and its zones, drawn on its picture.
import { address, get, send, turns } from "api";
import { button, clamp, counted, fill, html, timeOf } from "common";

const LEAST_SIDE = 0.02;
const LEAST_SECONDS = 600;

export class Cameras {
  #turn = turns();

  constructor(stage) {
    Object.assign(this, { stage, panel: document.querySelector("#cameras") });
  }

  async open(name = this.stage.lanes.get(this.stage.key)?.camera) {
    const isLatest = this.#turn();
    const names = [...new Set([...this.stage.lanes.values()].map((lane) => lane.camera))];
    if (!names.length)
      return fill(
        this.panel,
        html("p", { class: "note" }, "Cameras appear here once vad-detect or vad-watch has scored some footage."),
      );
    name ??= names[0];
    const camera = await get("camera", { name });
    if (!isLatest()) return;
    const choice = html(
      "select",
      { "aria-label": "Camera", onchange: () => this.open(choice.value) },
      names.map((each) => new Option(each, each)),
    );
    choice.value = name;
    const save = async (what, values, status) => {
      Object.assign(camera, await send("PUT", address(`camera/${what}`, { name }), values));
      fill(status, `Saved in ${camera.file}. A running vad-watch takes it up, and so does the next vad-detect.`);
      this.stage.refresh();
    };
    fill(this.panel, choice, thresholdPart(name, camera, save), zonesPart(name, camera, save));
  }
}

function thresholdPart(name, camera, save) {
  const slider = html("input", { type: "range", min: 0, max: 0, disabled: "", "aria-label": "Threshold" });
  const [value, gives, kept] = [
    html("span", {}, camera.threshold.toPrecision(2)),
    html("p", { id: "gives" }, "Counting…"),
    html("p", { class: "note" }),
  ];
  const status = html("p", { class: "note", role: "status" });
  const keep = button(
    "Save threshold",
    () => save("threshold", { threshold: chosen() === camera.usual ? null : chosen() }, status),
    { class: "primary", disabled: "" },
  );
  let counts;
  const chosen = () => counts.thresholds[slider.value];
  const follow = () => {
    const [threshold, events] = [chosen(), counts.events[slider.value]];
    const daily = Number(((events * 86400) / counts.seconds).toPrecision(2)).toLocaleString("en");
    const length =
      counts.seconds < 7200 ? timeOf(counts.seconds, 0) : counted(Math.round(counts.seconds / 3600), "hour");
    const passing = (kind, noun) =>
      counts[kind].length &&
      `${counts[kind].filter((peak) => peak > threshold).length} of ${counted(counts[kind].length, noun)}`;
    const judged = [passing("right", "true event"), passing("wrong", "false alarm")].filter(Boolean);
    value.textContent = Number(threshold.toPrecision(4)) + (threshold === camera.usual ? " (the detector's own)" : "");
    slider.setAttribute("aria-valuetext", value.textContent);
    fill(
      gives,
      html("b", {}, counted(events, "event")),
      ` in ${length} of footage: `,
      html("b", {}, `${daily} a day`),
      counts.seconds < LEAST_SECONDS ? ", if so little is any guide." : ".",
    );
    fill(kept, judged.length > 0 && `Of those you judged, it would raise ${judged.join(" and ")}.`);
    fill(status);
  };
  slider.oninput = follow;
  get("camera/counts", { name }).then((found) => {
    counts = found;
    slider.max = counts.thresholds.length - 1;
    slider.value = counts.thresholds.indexOf(camera.threshold);
    slider.disabled = keep.disabled = false;
    follow();
  });
  return html(
    "div",
    {},
    html("h3", {}, "Threshold: ", value),
    slider,
    gives,
    kept,
    html("div", { class: "row" }, keep),
    status,
  );
}

function zonesPart(name, camera, save) {
  const zones = [...camera.zones];
  const status = html("p", { class: "note", role: "status" });
  const picture = html("img", { src: address("camera/picture", { name }), alt: `A picture from ${name}` });
  const board = html("div", { class: "zones" });
  const draw = (drawn) =>
    fill(
      board,
      picture,
      [...zones, drawn].filter(Boolean).map((zone, place) => {
        const remove = button("×", () => (zones.splice(place, 1), draw(), fill(status, "Not saved yet.")), {
          "aria-label": "Remove this zone",
        });
        const element = html("div", { class: "zone" }, zone !== drawn && remove);
        element.style.inset = [zone[1], 1 - zone[2], 1 - zone[3], zone[0]].map((side) => `${100 * side}%`).join(" ");
        return element;
      }),
    );
  picture.onerror = () =>
    fill(board, html("p", { class: "warning" }, "There is no picture from this camera: its recordings have gone."));
  board.onpointerdown = (down) => {
    if (down.button || down.target.closest("button") || !picture.naturalWidth) return;
    const { left, top, width, height } = board.getBoundingClientRect();
    const ends = (a, b, from, size) =>
      [a, b].sort((p, q) => p - q).map((at) => Number(clamp((at - from) / size, 0, 1).toFixed(3)));
    const zoneTo = ({ clientX, clientY }) => {
      const [across, downward] = [ends(down.clientX, clientX, left, width), ends(down.clientY, clientY, top, height)];
      return [across[0], downward[0], across[1], downward[1]];
    };
    board.setPointerCapture(down.pointerId);
    board.onpointermove = (move) => draw(zoneTo(move));
    board.onpointerup = board.onpointercancel = (up) => {
      board.onpointermove = board.onpointerup = board.onpointercancel = null;
      const zone = zoneTo(up);
      if (up.type === "pointerup" && Math.min(zone[2] - zone[0], zone[3] - zone[1]) > LEAST_SIDE) zones.push(zone);
      fill(status, "Not saved yet.");
      draw();
    };
  };
  draw();
  const keep = button("Save zones", () => save("zones", { zones, was: camera.zones }, status), { class: "primary" });
  return html(
    "div",
    {},
    html("h3", {}, "Zones to ignore"),
    html("p", { class: "note" }, "Drag over a road, a tree or a screen. The detector sees nothing there."),
    board,
    html("div", { class: "row" }, keep),
    status,
  );
}
