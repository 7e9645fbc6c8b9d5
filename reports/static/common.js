// Building elements, and writing times. Text goes in as text, never as markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat().filter((child) => child || child === 0);

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const button = (text, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, text);
export const fill = (element, ...children) => element.replaceChildren(...present(children));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// 1:02:03.4
export function timeOf(seconds, decimals = 1) {
  const rounded = Number(Math.max(seconds, 0).toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return minutes < 60
    ? `${minutes}:${rest}`
    : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

// As the camera's clock had it, which is `offset` seconds ahead of UTC.
export const clockOf = (seconds, offset) =>
  new Date(1000 * (seconds + offset)).toISOString().slice(0, 19).replace("T", " ");

export function zoneOf(offset) {
  return offset ? `UTC${offset < 0 ? "−" : "+"}${timeOf(Math.abs(offset) / 60, 0)}` : "UTC";
}

// From a moment in ISO 8601 and the seconds that it stands for, a function that gives the clock for any others.
export function clockFrom(iso, seconds) {
  const zero = Date.parse(iso) / 1000 - seconds;
  const offset = (Date.parse(`${iso.slice(0, -6)}Z`) - Date.parse(iso)) / 1000;
  return (later) => `${clockOf(zero + later, offset)} ${zoneOf(offset)}`;
}
