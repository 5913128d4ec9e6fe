// Live alerts and lag. Each refresh replaces all that was shown, so a forgotten user does not linger.

import { byId, count, el, fill, get, percent, repeat, userLink } from "./common.js";

const TOPICS = { "": "all", topk: "lists", match: "matches", privacy: "privacy", home: "homes" };
const NAMED = 2; // of those who entered or left a list
const MIXED = 4; // of each topic under "all", so that the rare ones are in view
let topic = "";

function some(users, verb, link) {
  if (!users.length) return [];
  const named = users.slice(0, NAMED).flatMap((user) => [", ", link(user)]).slice(1);
  return el("div", {}, el("span.sign", {}, verb), named, users.length > NAMED && ` and ${users.length - NAMED} more`);
}

function news(alert) {
  const compare = (other) => userLink(other, { user: alert.user, other, measure: alert.measure });
  switch (alert.type) {
    case "topk.changed":
      return [` · ${alert.measure}`, some(alert.entered, "in", compare), some(alert.left, "out", compare)];
    case "match.raised":
      return [" looks like ", compare(alert.other)];
    case "match.cleared":
      return [" no longer looks like ", compare(alert.other)];
    case "privacy.exposed":
      return [" can be linked to ", compare(alert.other), ` (rank ${alert.rank})`];
    case "privacy.cleared":
      return [" is no longer linked to ", compare(alert.other)];
    default:
      return [alert.city ? ` lives in ${alert.city} (${percent(alert.confidence)})` : " has no home any more"];
  }
}

const topicOf = (alert) => alert.type.split(".")[0];

function chosen(alerts) {
  if (topic) return alerts.filter((alert) => topicOf(alert) === topic);
  const seen = {};
  return alerts.filter((alert) => (seen[topicOf(alert)] = (seen[topicOf(alert)] ?? 0) + 1) <= MIXED);
}

function card(alert) {
  const time = el("time", { datetime: alert.time }, new Date(alert.time).toLocaleTimeString("en-GB"));
  return el(`article.${topicOf(alert)}`, { "data-id": alert.id },
    el("div.heading", {}, el("span.type", {}, alert.type), time), userLink(alert.user), ...news(alert));
}

/** Under the pointer or the focus, no new alert pushes in. Those that must go still do. */
async function showAlerts() {
  const feed = byId("alerts");
  const all = await get("alerts").catch(() => []);
  let alerts = chosen(all);
  if (feed.matches(":hover, :focus-within")) {
    const shown = new Set([...feed.children].map((each) => each.dataset.id));
    const held = all.filter((alert) => shown.has(alert.id));
    alerts = held.length ? held : alerts;
  }
  fill(feed, alerts.map(card), !alerts.length && el("p.note", {}, "None yet. They appear here as this worker publishes them."));
}

async function showStatus() {
  const figure = (value, title) => el("span.figure", {}, el("b", {}, value), title);
  try {
    const { status } = await get("status");
    const stale = Math.max(...Object.values(status.staleness));
    const lag = status.lag && Object.values(status.lag).reduce((a, b) => a + b, 0);
    const late = stale > 2 || lag > 1000;
    fill(byId("status"),
      figure(status.users.toLocaleString("en"), "users"),
      figure(`${status.workers}`, status.workers === 1 ? "worker" : "workers"),
      figure(lag === null ? "no Kafka" : count(lag, "record"), "lag"),
      figure(`${stale.toFixed(1)} s`, "lists' age"),
      !status.workers ? el("span.state.down", {}, "not working") : el(late ? "span.state.late" : "span.state", {}, late ? "catching up" : "live"));
  } catch (error) {
    fill(byId("status"), el("span.state.down", { role: "alert", title: error.message }, error.message));
  }
}

for (const [prefix, title] of Object.entries(TOPICS)) {
  const button = el("button", { type: "button", "aria-pressed": prefix === topic }, title);
  button.onclick = () => {
    topic = prefix;
    fill(byId("alerts"));
    for (const each of byId("topics").children) each.ariaPressed = each === button;
    showAlerts();
  };
  byId("topics").append(button);
}
repeat(1.5, showAlerts);
repeat(2, showStatus);
