// What gives orientation under the data: street tiles if they are set, else a graticule and the towns.

import { byId, el, get } from "./common.js";

const STEPS = [30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005]; // degrees
const GRID_PIXELS = 130; // at least, between meridians
const LETTER_PIXELS = 7.5;

export async function addBackdrop(map) {
  const pane = map.createPane("backdrop");
  pane.style.zIndex = 300;
  const tiles = await get("tiles");
  if (tiles) {
    L.tileLayer(tiles.url, { maxZoom: 19 }).addTo(map);
    byId("credit").textContent = ["Leaflet", tiles.credit].filter(Boolean).join(" · ");
    return;
  }
  const [grid, towns] = [L.layerGroup().addTo(map), L.layerGroup().addTo(map)];
  const redraw = () => {
    drawGraticule(map, grid);
    drawTowns(map, towns).catch(() => towns.clearLayers()); // The header tells of a worker that is gone.
  };
  map.on("moveend", redraw);
  redraw();
  lightsOf(await get("lights")).addTo(map);
}

/** A dot for every town, as the world looks by night. */
function lightsOf(towns) {
  const points = towns.map((town) => L.CRS.EPSG3857.latLngToPoint(L.latLng(town), 0));
  const layer = L.gridLayer({ pane: "backdrop", maxZoom: 7.5 });
  layer.createTile = ({ x, y, z }) => {
    const tile = el("canvas", { width: 512, height: 512 }); // twice as fine as it is shown
    const [pen, scale, size] = [tile.getContext("2d"), 2 ** (z + 1), 1 + z / 2];
    pen.fillStyle = "#5876b0aa";
    for (const point of points) {
      const [left, top] = [point.x * scale - x * 512, point.y * scale - y * 512];
      if (left > -size && left < 512 && top > -size && top < 512) pen.fillRect(left, top, size, size);
    }
    return tile;
  };
  return layer;
}

function label(group, at, kind, text) {
  const icon = L.divIcon({ html: el("span", {}, text), className: kind, iconSize: [0, 0] });
  L.marker(at, { icon, pane: "backdrop", interactive: false, keyboard: false }).addTo(group);
}

function drawGraticule(map, group) {
  const view = map.getBounds();
  const box = view.pad(0.5);
  const least = ((view.getEast() - view.getWest()) * GRID_PIXELS) / map.getSize().x;
  const step = STEPS.findLast((degrees) => degrees >= least) ?? STEPS[0];
  const written = (value, signs) => `${+Math.abs(value).toFixed(4)}°${signs[+(value < 0)]}`;
  const lines = [];
  group.clearLayers();
  for (let i = Math.ceil(box.getSouth() / step); i * step < Math.min(box.getNorth(), 85); i++) {
    if (i * step < -85) continue;
    lines.push([[i * step, box.getWest()], [i * step, box.getEast()]]);
    label(group, [i * step, view.getWest()], "degrees", written(i * step, "NS"));
  }
  for (let i = Math.ceil(box.getWest() / step); i * step < box.getEast(); i++) {
    lines.push([[box.getSouth(), i * step], [box.getNorth(), i * step]]);
    label(group, [view.getNorth(), i * step], "degrees", written(L.Util.wrapNum(i * step, [-180, 180]), "EW"));
  }
  L.polyline(lines, { className: "graticule", pane: "backdrop", interactive: false }).addTo(group);
}

/** Larger towns come first, and one whose name would cover another's is left out. */
async function drawTowns(map, group) {
  const view = map.getBounds();
  const [west, east] = [view.getWest(), view.getEast()];
  const box = { west, east, south: Math.max(view.getSouth(), -90), north: Math.min(view.getNorth(), 90) };
  const towns = await get("towns", box);
  if (!view.equals(map.getBounds())) return;
  const taken = [];
  group.clearLayers();
  for (const town of towns) {
    const at = [town.lat, L.Util.wrapNum(town.lon, [west, west + 360])];
    const room = L.point((town.name.length * LETTER_PIXELS) / 2 + 16, 18);
    const middle = map.latLngToContainerPoint(at);
    const space = L.bounds(middle.subtract(room), middle.add(room));
    if (taken.some((other) => other.intersects(space))) continue;
    taken.push(space);
    label(group, at, town.population >= 1e6 ? "town large" : "town", town.name);
  }
}
