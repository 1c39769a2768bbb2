// Saving what a form marked data-change holds, and undoing it.
import { main, show } from "./live.js";
import { dismiss, say, UNREACHABLE } from "./toast.js";

const DOUBLE_TAP_MS = 500; // the usual default of operating systems
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let queue = Promise.resolve(); // changes reach the server in the order of the taps
let pressed = null; // where a pointer last pressed, until a key is pressed

function change(address, fields, anchor) {
  return (queue = queue.then(() => save(address, fields, anchor)));
}

async function save(address, fields, anchor) {
  const signs = [
    setTimeout(say, 400, "Saving…", { stay: true }),
    setTimeout(say, 3000, "Still saving: the database is busy…", { stay: true }),
  ];
  try {
    const body = new URLSearchParams(fields), headers = { Accept: "application/json" };
    const response = await fetch(address, { method: "POST", body, headers });
    const done = await response.json();
    signs.forEach(clearTimeout);
    if (!response.ok) return say(done.message, { bad: true });
    await show(undefined, anchor);
    const undo = () => {
      anchor.focus({ preventScroll: true });
      dismiss();
      change(address, done.undo, anchor);
    };
    say(done.message, { undo: done.undo && undo });
  } catch {
    signs.forEach(clearTimeout);
    say(UNREACHABLE, { bad: true });
  }
}

/** Cover the tapped spot, or a double tap would hit whatever slides into its place. */
async function shield({ x, y }, saving) {
  const cover = document.body.appendChild(document.createElement("div"));
  cover.className = "shield";
  Object.assign(cover.style, { left: `${x}px`, top: `${y}px` });
  cover.onmousedown = (event) => event.preventDefault(); // keeps the focus
  await Promise.all([pause(DOUBLE_TAP_MS), saving]);
  cover.remove();
}

addEventListener("pointerdown", ({ clientX: x, clientY: y }) => (pressed = { x, y }));
addEventListener("keydown", () => (pressed = null));

main.addEventListener("submit", (event) => {
  const form = event.target;
  if (!("change" in form.dataset)) return;
  event.preventDefault();
  const fields = new FormData(form, event.submitter), anchor = form.closest("section[id]") ?? main;
  const saving = change(form.getAttribute("action"), fields, anchor); // a field is named action
  event.submitter?.classList.add("saving");
  saving.then(() => event.submitter?.classList.remove("saving"));
  if (pressed) shield(pressed, saving);
});
