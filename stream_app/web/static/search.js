// The search box. Enter opens exactly the id that was typed, unless a suggestion was chosen by arrow keys.

import { byId, count, el, fill, get, linkTo, name } from "./common.js";

const [input, list] = [byId("query"), byId("suggestions")];
let users = [];
let chosen = -1;
let turn = 0; // An answer to an earlier keystroke is dropped.

function close() {
  [users, chosen, list.hidden, input.ariaExpanded] = [[], -1, true, false];
  turn++;
  fill(list);
  input.removeAttribute("aria-activedescendant");
}

async function suggest() {
  const mine = ++turn;
  chosen = -1;
  const found = await get("users", { prefix: input.value }).catch((error) => ({ users: [], error }));
  if (mine !== turn) return;
  [users, chosen] = [found.users, -1];
  const more = found.complete ? !users.length && "No listed user's id starts so." : "There may be more: Enter opens any whole id.";
  const remark = found.error?.message ?? more;
  const option = ({ user, posts }, i) =>
    el("a.row", { id: `option-${i}`, role: "option", href: linkTo({ user }), tabindex: -1 },
      name(user), el("span.value", {}, count(posts, "post")));
  fill(list, users.map(option), remark && el("p.note", {}, remark));
  [list.hidden, input.ariaExpanded] = [false, true];
}

function finish() {
  input.value = "";
  input.blur();
}

input.oninput = input.onfocus = suggest;
input.onblur = close;
list.onmousedown = (event) => event.preventDefault(); // keeps the list open until the click
list.onclick = () => setTimeout(finish);

input.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") finish();
  if (!step || !users.length) return;
  event.preventDefault();
  chosen = (Math.max(chosen, step < 0 ? 0 : -1) + step + users.length) % users.length;
  list.querySelectorAll("a").forEach((option, i) => (option.ariaSelected = i === chosen));
  input.setAttribute("aria-activedescendant", `option-${chosen}`);
};

byId("search").onsubmit = (event) => {
  event.preventDefault();
  location.hash = linkTo({ user: users[chosen]?.user ?? input.value });
  finish();
};

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || document.activeElement === input) return;
  event.preventDefault();
  input.focus();
});
