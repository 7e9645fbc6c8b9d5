const player = document.querySelector("video");
const message = document.querySelector("#status");
const videos = [...document.querySelectorAll(".videos figure")];
const events = [...document.querySelectorAll(".event")];
let shown = null;

// Shows a moment of a video: from the source if the browser can play it, else from an event's clip.
function show(video, seconds, { event, play = true } = {}) {
  event ??= events.find(({ dataset }) =>
    videos[dataset.video] === video && dataset.clipStart <= seconds && seconds <= dataset.clipEnd);
  const source = video.dataset.source || event?.dataset.clip;
  const name = video.querySelector("figcaption span").textContent;
  if (!source) {
    message.textContent = `${name} cannot be played here, except for its events.`;
    return;
  }
  const offset = video.dataset.source ? 0 : Number(event.dataset.clipStart);
  shown?.video.classList.remove("current");
  shown = { video, seconds, event, offset };
  video.classList.add("current");
  message.textContent = video.dataset.source ? name : `A clip from ${name}`;
  if (player.getAttribute("src") !== source) player.src = source;
  player.currentTime = Math.max(seconds - offset, 0);
  // A newer click interrupts this request, which is no fault.
  if (play) player.play().catch(() => {});
}

player.addEventListener("timeupdate", () => {
  const share = (shown.offset + player.currentTime) / shown.video.dataset.duration;
  shown.video.querySelector(".playhead").style.left = `${100 * Math.min(share, 1)}%`;
});

// The report may have been moved away from its videos.
player.addEventListener("error", () => {
  if (!shown.video.dataset.source) return;
  shown.video.dataset.source = "";
  show(shown.video, shown.seconds, { event: shown.event });
});

for (const video of videos) {
  video.querySelector(".timeline").addEventListener("click", (click) => {
    const { left, width } = click.currentTarget.getBoundingClientRect();
    show(video, ((click.clientX - left) / width) * video.dataset.duration);
  });
}

function showEvent(event, play) {
  show(videos[event.dataset.video], Number(event.dataset.start), { event, play });
}

for (const event of events) {
  event.addEventListener("click", () => {
    showEvent(event, true);
    shown.video.parentElement.scrollTop = shown.video.offsetTop - videos[0].offsetTop;
  });
}

if (events.length) showEvent(events[0], false);
else if (videos.length) show(videos[0], 0, { play: false });
