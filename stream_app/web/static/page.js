// Shows the view that the address names (#user=…&measure=…&other=…), and keeps it current.

import { byId, fill, get, repeat } from "./common.js";
import "./live.js";
import { draw, frame } from "./map.js";
import { about, failure, legend, welcome } from "./panel.js";
import "./search.js";

const CROWD = 10; // of her nearest have their places drawn

let turn = 0; // An answer for an earlier view is dropped.
let framed; // the user whom the map was last moved to
let first = {}; // The nearest user when the view was opened stays chosen, though her list moves on.
let crowd = { members: "[]", places: [] };

/** The places of everyone on a list. They are only background, so they are read when its members change. */
async function crowdOf(list) {
  const members = JSON.stringify(list.map((member) => member.user).sort());
  if (members === crowd.members) return crowd.places;
  const each = await Promise.all(list.map(({ user }) => get("places", { user }).catch(() => [])));
  crowd = { members, places: each.flat() };
  return crowd.places;
}

async function sceneOf(view) {
  const query = { user: view.user };
  const user = await get("user", query);
  const [places, leaves] = user.posts ? await Promise.all([get("places", query), get("tree", query)]) : [[], []];
  const measure = Object.hasOwn(user.lists, view.measure) ? view.measure : Object.keys(user.lists)[0];
  if (first.hash !== location.hash || !first.user) first = { hash: location.hash, ...user.lists[measure][0] };
  const scene = { user, places, leaves, measure, crowd: await crowdOf(user.lists[measure].slice(0, CROWD)) };
  const other = view.other ?? first.user;
  if (!other) return scene;
  try {
    const [theirs, why] = await Promise.all([get("places", { user: other }), get("explain", { ...query, other, measure })]);
    return { ...scene, other, theirs, why };
  } catch (error) {
    if (error.status !== 404 && error.status !== 400) throw error;
    first = {};
    return scene;
  }
}

async function refresh() {
  const [mine, view] = [++turn, Object.fromEntries(new URLSearchParams(location.hash.slice(1)))];
  let scene = {};
  let panel;
  try {
    if (view.user) scene = await sceneOf(view);
    panel = view.user ? about(scene) : welcome((await get("users")).users);
  } catch (error) {
    panel = failure(view.user, error);
  }
  if (mine !== turn) return;
  fill(byId("user"), panel);
  fill(byId("legend"), scene.user ? legend(scene) : []);
  draw(scene);
  if ((scene.user || !view.user) && framed !== view.user) {
    frame();
    framed = view.user;
  }
}

addEventListener("hashchange", refresh);
// The list of those who posted lately holds still under the pointer.
repeat(3, () => (location.hash.length < 2 && byId("user").querySelector("a:hover") ? null : refresh()));
