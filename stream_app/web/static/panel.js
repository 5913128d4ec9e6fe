// The panel about one user, and the map's legend.

import { bar, cellHeight, count, distance, el, length, linkTo, name, percent, userLink } from "./common.js";

const MEASURES = {
  overlap: "0 if they post in just the same cells of the map, 1 if they share none.",
  mnd: "The mean distance between their posts, when the nearest are paired first.",
  qtd: "How much their quad-trees differ, with wide cells weighing more.",
};
const SOURCES = {
  declared: "declared by the user",
  posts: "from where the user posts",
  inferred: "inferred from friends and words",
};
const OVERLAP_LEVELS = [20, 18, 16, 14, 12, 10];
const PAIR_KM = [0.05, 0.25, 1, 5, 25];

const note = (...text) => el("p.note", {}, ...text);
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const shares = (rows) =>
  el("div.shares", {}, rows.flatMap(([text, share]) => [el("span", {}, text), bar(share), el("span", {}, percent(share))]));

export function welcome(users) {
  return [
    el("h1", {}, "Who goes to the same places?"),
    note("Find a user to see where she posts, who is most like her, and which city she lives in."),
    el("h2", {}, "Posted lately"),
    users.map(({ user, posts }) => el("a.row", { href: linkTo({ user }) }, name(user), el("span.value", {}, count(posts, "post")))),
    !users.length && note("Nobody yet. Send some posts with geokin send."),
  ].flat();
}

export const failure = (user, error) => [user && el("h1", {}, name(user)), el("p.problem", { role: "alert" }, error.message)];

export function about(scene) {
  const { user, places, measure } = scene;
  const list = user.lists[measure];
  const tab = (each) => el("a", { href: linkTo({ user: user.user, measure: each }), "aria-current": each === measure }, each);
  return [
    el("h1.hers", {}, name(user.user)),
    note(`${count(user.posts, "located post")} at ${count(places.length, "place")}`),
    user.unlisted && el("p.card", {}, "Unlisted: in nobody's lists or matches."),
    home(user.home),
    user.matches.length > 0 && el("section.matches", {},
      el("h2", {}, "Looks like the same person"),
      user.matches.map((match) => row(scene, match, "overlap", "≈"))),
    el("section.nearest", {},
      el("div.heading", {}, el("h2", {}, "Nearest users"), el("nav.tabs", {}, Object.keys(user.lists).map(tab))),
      note(MEASURES[measure]),
      !list.some((member) => member.user === scene.other) && reasons(scene),
      list.flatMap((member, i) => [row(scene, member, measure, `${i + 1}`), member.user === scene.other && reasons(scene)]),
      !list.length && note("Nobody: that takes enough located posts, and someone near them.")),
  ];
}

function home(found) {
  if (!found) return el("section.card.home", {}, el("h2", {}, "Home"), note("No home city is known yet."));
  // Outside the United States most regions have only a number.
  const region = /^[A-Z]+$/.test(found.region) && found.region;
  return el("section.card.home", {},
    el("h2", {}, "Home"),
    el("strong", {}, [found.city, region, found.country].filter(Boolean).join(", ")),
    note(SOURCES[found.source]),
    shares([["confidence", found.confidence]]));
}

function row(scene, member, measure, mark) {
  const href = linkTo({ user: scene.user.user, measure, other: member.user });
  return el("a.row", { href, "aria-current": member.user === scene.other && measure === scene.measure },
    el("span.rank", {}, mark), name(member.user), el("span.value", {}, distance(member.distance, measure)));
}

function reasons({ other, why, measure }) {
  if (!why) return null;
  const [title, rows] = breakdown(why);
  return el("div.why", {},
    note(`${distance(why.distance, measure)} apart. ${title}`),
    shares(rows),
    el("p", {}, "Go to ", userLink(other, { measure })));
}

/** A title, and rows of a label and a share. */
function breakdown({ measure, pairs, cells, distance: whole }) {
  const at = (level) => cells.filter((cell) => cell.level === level);
  if (measure === "mnd") {
    const within = (km) => sum(pairs, (pair) => (pair.km <= km ? pair.share : 0));
    return ["Posts paired within:", PAIR_KM.map((km) => [length(km), within(km)])];
  }
  const label = (level) => `${count(at(level).length, "cell")} of ${cellHeight(level)}`;
  const part = (level) => Math.abs(sum(at(level), (cell) => cell.part));
  if (measure === "overlap") {
    return ["Posting in common:", OVERLAP_LEVELS.map((level) => [label(level), part(level) * OVERLAP_LEVELS.length])];
  }
  const levels = [...new Set(cells.map((cell) => cell.level))].filter(part).sort((a, b) => part(b) - part(a)).slice(0, 6);
  return ["The difference comes from:", levels.map((level) => [label(level), part(level) / whole])];
}

export function legend({ user, places, crowd, other, why }) {
  const key = (kind, text) => el("span", {}, el(`i.key.${kind}`, {}), text);
  return [
    places.length > 0 && key("hers", name(user.user)),
    why && key("theirs", name(other)),
    crowd.length > 0 && key("crowd", "other near users"),
    why && (why.pairs.length ? key("legs", "paired posts") : key("shared", "shared cell")),
    user.centre && key("centre", "centre of mass"),
    user.home && key("home", "home city"),
  ];
}
