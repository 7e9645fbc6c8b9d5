"""The review page on a generated week: 8 cameras, 10,000 events. Its looks and scores are random; its clips are real.

python -m benchmarks.review_week --out DIR [--moving 0.1]
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from scipy.special import logit

from vad.core.timeline import Timeline
from vad.detect import Event, Scores, Sights
from vad.extract.decode.watching import FRESH_SNIPPETS, LOOKS_A_SNIPPET
from vad.findings import Finding, Findings, Origin, Reels
from vad.findings.reels import MOST_ROWS
from vad.workflows import Detector
from vad.workflows.scenes import write_scene

CAMERAS, EVENTS, ROW_SECONDS = 8, 10_000, 16 / 30
REELS = round(7 * 86400 / ROW_SECONDS / MOST_ROWS)
MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
PLAYS = "id => (v => v.currentSrc.includes(id) && !v.paused && v.currentTime > 0)(document.querySelector('video'))"


def generate(out, moving):
    random, detector = np.random.default_rng(0), Detector.untrained()
    (out / "seed").mkdir(parents=True)
    write_scene(out / "seed/fire.mp4", 0, (3, 7))
    detector.detect(out / "seed").save(out / "seed/found")
    (clip,), noise = (out / "seed/found/event-clips").glob("*.mp4"), random.normal(size=(4000, 512)).astype(np.float32)
    looks_a_reel = round(MOST_ROWS * (moving * LOOKS_A_SNIPPET + 2 / FRESH_SNIPPETS))
    alarmed, found = set(random.choice(CAMERAS * REELS, EVENTS, replace=False).tolist()), []
    with Findings(out / "found") as findings:
        (reels := Reels(findings)).use(setup := detector.setup)
        for camera in range(CAMERAS):
            origin = Origin(name := f"camera {camera + 1}", name, zero=MONDAY)
            with findings.transaction():
                for number in range(REELS):
                    rows = number * MOST_ROWS + np.arange(MOST_ROWS + 1)
                    timeline, values = (
                        Timeline.unbroken(16 * rows, rows * ROW_SECONDS),
                        random.uniform(0.1, 0.25, MOST_ROWS),
                    )
                    if camera * REELS + number in alarmed:
                        values[100:108] = peak = random.uniform(0.55, 0.95)
                        start, end = timeline.starts[100], timeline.ends[107]
                        times = [MONDAY + timedelta(seconds=each) for each in (start, end)]
                        event = Event(
                            name, start, end, peak, start, 0, 0, f"possibly kind {number % 12}", None, name, *times
                        )
                        found.append(Finding(findings.named(event, origin.source), clip=(start - 3, end + 3)))
                    looks = noise[camera] + noise[random.integers(CAMERAS, len(noise), looks_a_reel)] / 3
                    views = (np.arange(MOST_ROWS) * looks_a_reel // MOST_ROWS)[:, None].repeat(2, axis=1)
                    sights = Sights(looks, views, random.uniform(size=(MOST_ROWS, 3)))
                    reels.keep(f"{name} {number}", origin, setup, Scores(timeline, values), logit(values), sights)
        findings.keep(found)
        for finding in found:
            findings.clip_of(finding.id).hardlink_to(clip)
            findings.picture_of(finding.id).hardlink_to(clip.with_suffix(".jpg"))


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def measure(page, url, findings):
    def next_event():
        id = page.locator("li:has([aria-current=true]) + li .event").get_attribute("data-id")
        return timed(lambda: (page.keyboard.press("w"), page.wait_for_function(PLAYS, arg=id)))

    def search(words):
        page.get_by_label("Words").fill(words)
        return timed(lambda: (page.keyboard.press("Enter"), page.get_by_text(f"most like “{words}").wait_for()))

    def opens():
        page.goto(url)
        page.wait_for_function(PLAYS, arg="events")

    print(f"The page opens, and its first event plays: {timed(opens):.2f} s")
    print(f"Its timelines follow: {timed(page.locator('.lane .scores[d^=M]').nth(CAMERAS - 1).wait_for):.2f} s")
    waits = [next_event() for _ in range(50)]
    print(f"A verdict, until the next event plays: median {statistics.median(waits):.2f} s, worst {max(waits):.2f} s")
    print(f"  {sum(wait > 0.3 for wait in waits)} of {len(waits)} took over 0.3 s")
    page.get_by_role("tab", name="Search").click()
    print("Searches: " + ", ".join(f"{search(words):.2f} s" for words in ("a red van", "a dog", "a ladder")))
    page.get_by_role("tab", name="Cameras").click()
    print(f"A camera's counts for every threshold: {timed(page.get_by_text('a day').wait_for):.2f} s")
    page.get_by_role("tab", name="Learn").click()
    ids = [finding.id for finding in findings.select()]
    for count in (50, EVENTS):
        findings.judge(
            dict.fromkeys(ids) | {id: ["right", "wrong"][n % 2] for n, id in enumerate(ids[:: EVENTS // count])}
        )
        seconds = timed(lambda: (page.get_by_text("Learn from my").click(), page.get_by_text("Discard it").click()))
        print(f"Learning from {count:,} verdicts: {seconds:.1f} s")
    findings.judge(dict.fromkeys(ids))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--moving", type=float, default=0.1, help="The share of the time in which something moves.")
    options = parser.parse_args()
    if not options.out.exists():
        generate(options.out, options.moving)
    command = [Path(sys.executable).with_name("vad-review"), options.out / "found"]
    with sync_playwright() as playwright, Findings(options.out / "found") as findings:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(bypass_csp=True)
        page.set_default_timeout(120_000)
        began, server = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            url = server.stdout.readline()
            print(f"The address is printed: {time.perf_counter() - began:.2f} s")
            measure(page, url, findings)
        finally:
            server.terminate()
    seconds = timed(lambda: subprocess.run([*command, "--search", "a parcel"], check=True, capture_output=True))
    print(f"vad-review --search: {seconds:.1f} s")


if __name__ == "__main__":
    main()
