// Saving what a form marked data-change holds, and undoing it.
// A tap (data-change="tap") is kept in the browser until the server has stored it, so it outlasts
// a cut connection and a closed page. Sending one twice does no harm.
import { main, show } from "./live.js";
import { dismiss, say, UNREACHABLE } from "./toast.js";

const DOUBLE_TAP_MS = 500; // the usual default of operating systems
const QUIET_MS = 400; // a save that is quicker than this is not announced
const ANSWER_MS = 15000;
const RETRY_MS = 1500;
const KEPT_MS = 24 * 3600 * 1000;
const KEY = `tastesim-taps-${document.documentElement.dataset.database}`;
const CLASS = Number(document.documentElement.dataset.earlierClasses);

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let taps = []; // not stored yet, oldest first
let unseen = []; // stored, but the page has not been fetched since
let isShared = true;
let sending = false;
let offline = false;
let anchor = main; // the section of the last tap
let leave = null; // a link or a form that waits for the taps
let pressed = null; // where a pointer last pressed, until a key is pressed

// On a shared tablet, an earlier class's tap must not go to today's student of the same name.
const stillCounts = ({ at, inClass }) => Date.now() - at < KEPT_MS && inClass >= CLASS;

/** Changes the waiting taps, which all tabs share. Where storage is refused, this tab has its own. */
function update(change = (all) => all) {
  try {
    if (isShared) taps = JSON.parse(localStorage[KEY] ?? "[]").filter(stillCounts);
    if (change(taps).length) localStorage[KEY] = JSON.stringify(change(taps));
    else localStorage.removeItem(KEY);
  } catch {
    isShared = false;
  }
  taps = change(taps);
  paint();
}

/** Shows each tap on its stars at once, and dims those that wait. */
function paint() {
  for (const form of main.querySelectorAll("[data-change=tap]")) {
    const isOwn = ({ fields }) => ["user", "item"].every((name) => fields[name] === form.querySelector(`[name=${name}]`).value);
    const last = [...unseen, ...taps].findLast(isOwn);
    form.classList.toggle("saving", Boolean(last));
    if (!last) continue;
    const rating = Number(last.fields.rating || NaN);
    for (const button of form.querySelectorAll("button[name=rating]")) {
      button.classList.toggle("lit", Number(button.value) <= rating);
      button.ariaPressed = String(Number(button.value) === rating);
    }
  }
}

function sayWaiting() {
  const count = taps.length === 1 ? "1 tap" : `${taps.length} taps`;
  if (!sending || !taps.length) return;
  say(offline ? `No connection. ${count} will be saved when it is back.` : `Saving ${count}…`, { bad: offline, stay: true });
}

/** The server's answer, or null if none came. */
async function post(address, fields) {
  try {
    const body = new URLSearchParams(fields), headers = { Accept: "application/json" };
    const response = await fetch(address, { method: "POST", body, headers, signal: AbortSignal.timeout(ANSWER_MS) });
    return { ...(await response.json()), status: response.status };
  } catch {
    return null;
  }
}

function tap(fields) {
  const one = { id: Math.random(), at: Date.now(), inClass: CLASS, fields };
  update((all) => [...all, one]);
  setTimeout(sayWaiting, QUIET_MS);
  send();
}

/** Sends the taps in their order, then fetches the page once. */
async function send() {
  if (sending || !taps.length) return;
  const started = Date.now(), refusals = [];
  let done;
  for (sending = true; taps.length; ) {
    const [first] = taps;
    done = await post("/change", first.fields);
    offline = !done;
    if (done?.status === 401) break; // the taps wait for the next sign-in
    const isAnswered = done && done.status !== 503;
    if (isAnswered && done.status === 200) unseen.push(first);
    else if (isAnswered) refusals.push(done.message);
    update((all) => all.filter(({ id }) => !isAnswered || id !== first.id));
    if (Date.now() - started > QUIET_MS || !isAnswered) sayWaiting();
    if (!isAnswered) await pause(RETRY_MS);
  }
  const next = leave;
  [sending, leave] = [false, null];
  if (done?.status === 401) return say(done.message, { bad: true, stay: true });
  if (next && !refusals.length) {
    dismiss();
    return next();
  }
  const last = unseen.at(-1);
  while (!(await show(undefined, anchor)) && !sending && last === unseen.at(-1)) await pause(RETRY_MS);
  if (!sending && last === unseen.at(-1)) unseen = [];
  paint();
  if (refusals.length) say(`${refusals.length > 1 ? `${refusals.length} taps were not saved. ` : ""}${refusals[0]}`, { bad: true });
  else if (!sending) say(done?.message ?? "Saved.", { undo: done?.undo && (() => undo(done.undo)) });
}

function undo(fields) {
  anchor.focus({ preventScroll: true });
  dismiss();
  tap(fields);
}

/** The host's settings are sent once and in turn, since to repeat one might do it twice. */
let settings = Promise.resolve();
async function saveSetting(address, fields, then, section) {
  const done = await post(address, fields);
  if (done?.status === 200) await show(then, section);
  say(done?.message ?? UNREACHABLE, { bad: done?.status !== 200 });
}

/** Cover the tapped spot, or a double tap would hit whatever slides into its place. */
function shield({ x, y }) {
  const cover = document.body.appendChild(document.createElement("div"));
  cover.className = "shield";
  Object.assign(cover.style, { left: `${x}px`, top: `${y}px` });
  cover.onmousedown = (event) => event.preventDefault(); // keeps the focus
  setTimeout(() => cover.remove(), DOUBLE_TAP_MS);
}

/** The next page should show the taps, so going there waits for them. */
function afterTaps(event, go) {
  if (!sending || event.defaultPrevented) return;
  event.preventDefault();
  event.stopPropagation();
  leave = go;
  sayWaiting();
}

addEventListener("pointerdown", ({ clientX: x, clientY: y }) => (pressed = { x, y }));
addEventListener("keydown", () => (pressed = null));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download], [href^='#'])");
  if (link && !event.ctrlKey && !event.metaKey) afterTaps(event, () => location.assign(link.href));
});

addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if ("live" in form.dataset) return;
  if (!("change" in form.dataset)) return afterTaps(event, () => form.requestSubmit(submitter));
  event.preventDefault();
  const fields = Object.fromEntries(new FormData(form, submitter)), section = form.closest("section[id]") ?? main;
  if (form.dataset.change === "tap") {
    anchor = section;
    tap(fields);
  } else {
    const address = form.getAttribute("action"); // a field is named action
    submitter?.classList.add("saving");
    settings = settings.then(() => saveSetting(address, fields, form.dataset.then, section));
    settings.then(() => submitter?.classList.remove("saving"));
  }
  if (pressed && !form.closest(".questions")) shield(pressed); // a questionnaire's rows stay put
}, { capture: true });

main.addEventListener("merged", paint);
// Taps from an earlier page. A guest's wait until they have signed in and have a name again.
addEventListener("pageshow", resume);
resume();
function resume() {
  if (!document.documentElement.dataset.database) return;
  update();
  setTimeout(sayWaiting, QUIET_MS);
  send();
}
