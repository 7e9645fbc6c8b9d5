// Requests to the server. Addresses are relative, and so carry the token.

export const address = (path, query = {}) => {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
};

export class Unreachable extends Error {
  message = "vad-review has stopped, so nothing can be saved. Start it again, and open the address that it prints.";
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Unreachable()));
  if (response.ok) return response;
  if (response.status === 403) throw new Unreachable();
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server failed (${response.status}).`);
}

export const get = (path, query) => request(address(path, query)).then((response) => response.json());
export const download = async (url) => URL.createObjectURL(await (await request(url)).blob());
export const send = (method, url, body = {}) =>
  request(url, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }).then(
    (response) => response.json(),
  );

// For answers that may come out of order: each call gives a test of whether it is still the latest.
export function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}
