// The map: a user's places, quad-tree and centre, and those of whoever she is compared with.

import { addBackdrop } from "./backdrop.js";
import { byId, cellDegrees, count, el, name } from "./common.js";

const MAIN_SHARE = 0.85; // of her posts, those nearest to her busiest area, are in the first view
const MAIN_METRES = 40_000;
const FINE_LEVEL = 16; // Coarser cells of an explanation would cover the whole view.

const map = L.map("map", { attributionControl: false, zoomControl: false, minZoom: 1, maxZoom: 19, zoomSnap: 0.25 });
const showWorld = () => map.fitBounds([[-50, -130], [65, 160]], { animate: false });
showWorld();
L.control.zoom({ position: "bottomright" }).addTo(map);
L.control.scale({ imperial: false, maxWidth: 140 }).addTo(map);
addBackdrop(map);

const [tree, marks] = [L.layerGroup().addTo(map), L.layerGroup().addTo(map)];
map.createPane("tree").style.zIndex = 350;
let shown = { places: [], theirs: [] };
let anchor = { lat: 0, lon: 0 };

byId("near").onclick = () => frame();
byId("far").onclick = () => fit([...shown.places, ...shown.theirs]);
byId("show-tree").onchange = (event) => (event.target.checked ? tree.addTo(map) : tree.remove());

/** On the copy of the world nearest to her busiest area, so that the date line parts nothing. */
const at = ({ lat, lon }) => L.latLng(lat, lon + 360 * Math.round((anchor.lon - lon) / 360));

function fit(places) {
  if (places.length) map.fitBounds(places.map(at), { padding: [50, 50], maxZoom: 15, animate: false });
}

/** Her centre of mass will not do for this: a traveller's lies where she has never been. */
function busiest(places) {
  const areas = new Map();
  for (const place of places) {
    const key = `${Math.round(place.lat * 4)},${Math.round(place.lon * 4)}`;
    if (!areas.has(key)) areas.set(key, []);
    areas.get(key).push(place);
  }
  const total = (some, of) => some.reduce((sum, place) => sum + place.posts * of(place), 0);
  const size = (some) => total(some, () => 1);
  const area = [...areas.values()].sort((a, b) => size(b) - size(a))[0];
  return { lat: total(area, (p) => p.lat) / size(area), lon: total(area, (p) => p.lon) / size(area) };
}

/** Show where most of her posts are, or else her home, or else the world. */
export function frame() {
  if (!shown.places.length) {
    if (shown.user?.home) map.setView(at(shown.user.home), 9, { animate: false });
    else showWorld();
    return;
  }
  const metres = (place) => at(place).distanceTo(at(anchor));
  const near = shown.places.filter((place) => metres(place) < MAIN_METRES).sort((a, b) => metres(a) - metres(b));
  let left = MAIN_SHARE * near.reduce((sum, place) => sum + place.posts, 0);
  fit(near.filter((place) => (left -= place.posts) + place.posts > 0));
}

/** `scene` has `user`, `places`, `leaves` and `crowd`, and for a comparison `other`, `theirs` and `why`. */
export function draw(scene) {
  scene = { places: [], leaves: [], crowd: [], theirs: [], ...scene };
  if (JSON.stringify(scene) === JSON.stringify(shown)) return;
  shown = scene;
  const { user, places, leaves, crowd, other, theirs, why } = scene;
  anchor = places.length ? busiest(places) : (user?.home ?? anchor);
  tree.clearLayers();
  marks.clearLayers();
  byId("tools").hidden = !places.length;
  drawTree(leaves);
  // One path of lines with no length, whose round ends are dots: thousands of markers would be slow.
  const dots = crowd.map((place) => [at(place), at(place)]);
  L.polyline(dots, { className: "crowd", interactive: false, smoothFactor: 0 }).addTo(marks);
  if (why) drawReasons(why);
  drawPlaces(user?.user, places, "hers", 0);
  drawPlaces(other, theirs, "theirs", 2);
  if (user?.home) pin(user.home, "home", `Home city: ${user.home.city}`);
  if (user?.centre) pin(user.centre, "centre", "Centre of mass");
}

function square(cell) {
  const [{ lat, lng }, half] = [at(cell), cellDegrees(cell.level) / 2];
  return [[lat - half, lng - half], [lat - half, lng + half], [lat + half, lng + half], [lat + half, lng - half]];
}

/** Each leaf is shaded, and each of its ancestors is drawn as the cross that splits it. */
function drawTree(leaves) {
  const crosses = new Map();
  for (const leaf of leaves) {
    for (let level = 0; level < leaf.level; level++) {
      const side = cellDegrees(level);
      const middle = (degrees) => (Math.floor((degrees + 180) / side) + 0.5) * side - 180;
      const [lat, lng, half] = [middle(leaf.lat), middle(leaf.lon) + at(leaf).lng - leaf.lon, side / 2];
      crosses.set(`${lat},${lng}`, [[[lat - half, lng], [lat + half, lng]], [[lat, lng - half], [lat, lng + half]]]);
    }
  }
  const options = { pane: "tree", interactive: false, smoothFactor: 0 };
  L.polyline([...crosses.values()].flat(), { ...options, className: "splits" }).addTo(tree);
  L.polygon(leaves.map((leaf) => [square(leaf)]), { ...options, className: "leaves" }).addTo(tree);
}

function drawReasons({ pairs, cells }) {
  for (const cell of cells.filter((each) => each.level >= FINE_LEVEL && each.share_a && each.share_b)) {
    L.polygon(square(cell), { className: "shared", interactive: false }).addTo(marks);
  }
  const ends = (pair) => [at({ lat: pair.lat_a, lon: pair.lon_a }), at({ lat: pair.lat_b, lon: pair.lon_b })];
  L.polyline(pairs.map(ends), { className: "legs", interactive: false }).addTo(marks);
}

function drawPlaces(user, places, className, extra) {
  for (const place of places.toSorted((a, b) => b.posts - a.posts)) {
    L.circleMarker(at(place), { className, radius: extra + Math.min(2 + 1.6 * Math.sqrt(place.posts), 18) })
      .bindTooltip(() => el("span", {}, name(user), ` · ${count(place.posts, "post")}`))
      .addTo(marks);
  }
}

function pin(point, kind, title) {
  const icon = L.divIcon({ className: `key ${kind}`, iconSize: [18, 18], iconAnchor: [9, kind === "home" ? 27 : 9] });
  L.marker(at(point), { icon, keyboard: false }).bindTooltip(el("span", {}, title)).addTo(marks);
}
