"""Reading the shared player and timelines."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)

HOSTILE = "=<script>alert(1)<\\script><img src=x onerror=alert(1)> #?%"
VIDEO = "document.querySelector('video')"
COLOUR = """(part) => {
    const canvas = new OffscreenCanvas(8, 8).getContext("2d");
    canvas.drawImage(document.querySelector("video"), 0, 0, 8, 8);
    return [...canvas.getImageData(2, 1, 1, 1).data];
}"""


def landing(page, action):
    """Stops the player where that action starts it. Returns the time that it shows, and the address that it plays."""
    page.evaluate(f"(v => {{ v.pause(); self.landed = false; v.onplay = () => (v.pause(), landed = true); }})({VIDEO})")
    action()
    page.wait_for_function(f"() => window.landed && !{VIDEO}.seeking && {VIDEO}.readyState >= 2")
    return page.locator(".player .time").inner_text(), page.evaluate(f"{VIDEO}.currentSrc")


def seconds_in(label):
    minutes, seconds = label.split(" · ")[-1 if label[0].isalpha() else 0].split(":")
    return 60 * int(minutes) + float(seconds)


def shows_red(page):
    return page.evaluate(COLOUR)[0] > 200


def box_of(lane, part):
    """In one step, since a lane's parts are drawn anew whenever its data comes."""
    expect(lane.locator(part)).to_be_attached()
    return lane.evaluate("(lane, part) => lane.querySelector(part).getBoundingClientRect().toJSON()", part)


def point_on(lane, share):
    """Below the strip of events."""
    for _ in range(2):  # It is drawn once it is near the screen.
        lane.evaluate("lane => lane.closest('svg').scrollIntoView({block: 'end'})")
        box = box_of(lane, ".ground")
    return box["x"] + share * box["width"], box["y"] + 0.7 * box["height"]


def click_on(page, lane, share):
    return lambda: page.mouse.click(*point_on(lane, share))


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def is_dark(page):
    return sum(page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)")) < 150
