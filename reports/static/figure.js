// Saving a timeline as an SVG file for a paper: in the light theme, with its styles written out and its axes named.
import { html, svg } from "common";

const STYLES = ["fill", "stroke", "stroke-width", "stroke-dasharray", "opacity", "font-size", "font-family"];
const LETTERING = { "font-size": 11, "font-family": "sans-serif", "text-anchor": "middle" };

export function saveFigure({ element, picture, left, width, height }, title) {
  element.classList.add("light");
  const copy = picture.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  picture.querySelectorAll("*").forEach((part, place) => {
    const style = getComputedStyle(part);
    for (const name of STYLES) copies[place].setAttribute(name, style.getPropertyValue(name));
  });
  element.classList.remove("light");
  copy.querySelectorAll(".playhead, .selection").forEach((mark) => mark.remove());
  const bottom = Number(copy.getAttribute("height")) + 10;
  copy.append(
    svg("text", { ...LETTERING, x: (width + left) / 2, y: bottom }, "Time (minutes:seconds)"),
    svg("text", { ...LETTERING, transform: `translate(0 ${height / 2}) rotate(-90)` }, "Score"),
  );
  copy.setAttribute("viewBox", `-12 -4 ${width + 16} ${bottom + 8}`);
  copy.setAttribute("width", width + 16);
  copy.setAttribute("height", bottom + 8);
  const href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
  html("a", { href, download: `${title.replace(/[^\p{L}\p{N}.]+/gu, "-")}.svg` }).click();
}
