// A report that opens from the disk: its videos' timelines, and the buttons that play its events.
import { clockFrom, timeOf } from "common";
import { Player, shortfall } from "player";
import { Timeline } from "timeline";

const LEAD_SECONDS = 3;
const PRINT_PIXELS = 400;
const { videos, events, range, height } = JSON.parse(document.querySelector("#data").textContent);
const buttons = [...document.querySelectorAll("[data-event]")];
const player = new Player(document.querySelector("#player"), "Choose an event, or a moment on a timeline.");
let shown = null;

function labelOf(video) {
  const clock = video.start_time && clockFrom(video.start_time, 0);
  return (at) => (clock ? `${timeOf(at)} · ${clock(at)}` : timeOf(at));
}

function show(video, event, moment, options) {
  for (const timeline of shown?.timelines ?? []) timeline.point(null);
  shown = video;
  for (const each of buttons) each.setAttribute("aria-current", events[each.dataset.event] === event);
  player.show({ title: video.name, label: labelOf(video), event, ...moment }, options);
}

// An event's clip is the event for certain. The file that now has its source's name may be another.
function showEvent(event, options) {
  const video = videos[event.video];
  const fromStart = () => showMoment(video, Math.max(event.start - LEAD_SECONDS, 0), event, options);
  if (!event.clip && !event.lacks_clip) return fromStart();
  const action = video.source && {
    text: "Play it from the recording",
    run: () => showMoment(video, event.start, event),
  };
  if (!event.clip) return show(video, event, { note: "Its clip is no longer kept.", at: event.start, action });
  const note = shortfall(event.clip_span, event.start, event.end);
  const [origin] = event.clip_span;
  const failed = () => show(video, event, { note: "Its clip is missing from event-clips.", at: event.start, action });
  show(video, event, { url: event.clip, origin, at: origin, note, action: note && action, failed }, options);
}

function showMoment(video, at, event = null, options = {}) {
  const fromClip = (reason) => {
    const own = events.find(
      (each) => videos[each.video] === video && each.clip_span?.[0] <= at && at < each.clip_span[1],
    );
    if (!own) return show(video, event, { note: reason, at });
    const moment = {
      url: own.clip,
      origin: own.clip_span[0],
      at,
      note: `${reason} This is an event's clip.`,
      missing: reason,
    };
    show(video, own, moment, options);
  };
  if (!video.source) return fromClip(video.unplayable);
  const missing = "The recording is no longer where it was.";
  show(
    video,
    event,
    { url: video.source, origin: 0, at, shape: video.shape, duration: video.duration, missing, failed: fromClip },
    options,
  );
}

const timelines = [...document.querySelectorAll("[data-video]")].map((place) => {
  const video = videos[place.dataset.video];
  const timeline = new Timeline({
    title: video.caption ?? video.name,
    lanes: [{ threshold: video.threshold, load: () => video }],
    extent: [0, video.duration],
    label: (_, at) => labelOf(video)(at),
    onseek: (_, at) => showMoment(video, at),
    onspan: (number) => showEvent(events[number]),
    range,
    height,
    saves: true,
  });
  place.replaceWith(timeline.element);
  (video.timelines ??= []).push(timeline);
  return timeline;
});

player.onposition = (at) => {
  for (const timeline of shown?.timelines ?? []) timeline.point(timeline.lanes[0], at);
};
for (const each of buttons) {
  each.addEventListener("click", () => {
    showEvent(events[each.dataset.event]);
    const own = shown.timelines?.at(-1).element;
    const list = own?.closest(".videos");
    if (list) list.scrollTop = own.offsetTop - list.offsetTop;
  });
}
addEventListener("beforeprint", () => timelines.forEach((timeline) => timeline.draw(PRINT_PIXELS)));
addEventListener("afterprint", () => timelines.forEach((timeline) => timeline.draw()));
if (buttons.length) showEvent(events[buttons[0].dataset.event], { play: false });
