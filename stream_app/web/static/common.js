// What every part of the page uses. Users' text reaches the page only through `el`, as text nodes.

export const byId = (id) => document.getElementById(id);

/** An element such as el("a.chip", {href}, "text", child). Children that are false or null are left out. */
export function el(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Replace what `parent` holds, unless nothing changed: focus, selection and clicks then survive a refresh. */
export function fill(parent, ...children) {
  const fresh = parent.cloneNode(false);
  fresh.append(...children.flat().filter(Boolean));
  if (fresh.isEqualNode(parent)) return;
  const focused = parent.contains(document.activeElement) && document.activeElement.getAttribute("href");
  parent.replaceChildren(...fresh.childNodes);
  const links = [...parent.querySelectorAll("a")];
  links.find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

/** A route's answer. A failure throws the server's own line, with the response's `status`. */
export async function get(route, query = {}) {
  // Not relative to the document: its address may hold a password, which fetch refuses.
  const url = new URL(`api/${route}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(60_000) }).catch(() => {
    throw new Error("The worker does not answer.");
  });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

/** Run `step` now, and again `seconds` after each run, while the page is in view. */
export async function repeat(seconds, step) {
  try {
    if (!document.hidden) await step();
  } finally {
    setTimeout(repeat, seconds * 1000, seconds, step);
  }
}

/** The link to a view. It lies in the fragment, so no id reaches a log or a tile server. */
export const linkTo = (view) => `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;

export const name = (user) => el("bdi.id", { title: user }, user);
export const userLink = (user, view = {}) => el("a", { href: linkTo({ user, ...view }) }, name(user));

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

export function length(km) {
  if (km < 0.9995) return `${Math.round(km * 1000)} m`;
  return `${km.toLocaleString("en", { maximumFractionDigits: km < 10 ? 1 : 0 })} km`;
}

export function distance(value, measure) {
  if (measure === "mnd") return length(value);
  return measure === "overlap" ? value.toFixed(3) : value.toPrecision(3);
}

export const cellDegrees = (level) => 360 / 2 ** level;
export const cellHeight = (level) => length(cellDegrees(level) * 111.195);

export const bar = (share) => el("progress", { value: share.toFixed(3) });
