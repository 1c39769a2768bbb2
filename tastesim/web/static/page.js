// Forms and links marked data-live update the page in place. All of them work without this, too.
const main = document.querySelector("main");
const toast = document.querySelector("#toast");
const UNREACHABLE = "The server does not answer. Check that it is running, then try again.";
let latest = 0, edited = false, toastTimer, typingTimer, jobTimer;

function say(message, { bad = false, undo = null } = {}) {
  toast.className = bad ? "bad" : "";
  toast.textContent = message;
  if (undo) {
    const button = toast.appendChild(document.createElement("button"));
    button.textContent = "Undo";
    button.addEventListener("click", () => change(undo));
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), bad ? 15000 : 8000);
}

async function show(address) {
  const turn = ++latest;
  edited = false;
  main.ariaBusy = "true";
  try {
    const text = await (await fetch(address)).text();
    if (turn !== latest) return; // a later request has overtaken this one
    replaceMain(new DOMParser().parseFromString(text, "text/html").querySelector("main"));
    history.replaceState(null, "", address);
  } catch {
    say(UNREACHABLE, { bad: true });
  } finally {
    if (turn === latest) main.ariaBusy = null;
  }
}

function replaceMain(fresh) {
  const focused = document.activeElement, section = focused.closest("section[id]");
  const hadFocus = main.contains(focused), caret = focused.selectionStart;
  const opened = [...main.querySelectorAll("details[open]")];
  main.replaceChildren(...fresh.childNodes);
  for (const { id } of opened) document.getElementById(id)?.setAttribute("open", "");
  if (hadFocus) {
    const twin = document.getElementById(focused.id);
    if (twin && edited) twin.value = focused.value; // typed while the page was on its way
    if (twin && typeof caret === "number") twin.setSelectionRange(caret, caret);
    (twin ?? document.getElementById(section?.id) ?? main).focus({ preventScroll: true });
  }
  prepare();
}

function opposite({ action, user_name: user, item_name: item, previous, changed }) {
  if (!changed) return null;
  if (previous !== null) return { action: "rate", user, item, rating: previous };
  return { action: { rate: "unrate", hide: "unhide", unhide: "hide" }[action], user, item };
}

async function change(fields) {
  try {
    const body = new URLSearchParams(fields), headers = { Accept: "application/json" };
    const response = await fetch("/change", { method: "POST", body, headers });
    const done = await response.json();
    if (!response.ok) return say(done.message, { bad: true });
    await show(location.href);
    say(done.message, { undo: opposite(done) });
  } catch {
    say(UNREACHABLE, { bad: true });
  }
}

async function watch(box) {
  try {
    const [job] = (await (await fetch("/api/job")).json()).results;
    if (job?.name !== box.dataset.job) return show(location.href);
    const bar = box.querySelector("progress");
    job.done === null ? bar.removeAttribute("value") : (bar.value = job.done);
    box.querySelector("p").textContent = job.step;
    jobTimer = setTimeout(watch, 400, box);
  } catch {
    say(UNREACHABLE, { bad: true });
  }
}

function prepare() {
  // A row of stars is one stop for Tab; the arrow keys move within it.
  for (const picker of main.querySelectorAll(".stars, .numbers")) {
    const stop = picker.querySelector("[aria-pressed=true]") ?? picker.querySelector("button");
    for (const button of picker.querySelectorAll("button")) button.tabIndex = button === stop ? 0 : -1;
  }
  clearTimeout(jobTimer);
  const box = main.querySelector("[data-job]");
  if (box) jobTimer = setTimeout(watch, 200, box);
}

main.addEventListener("submit", (event) => {
  const form = event.target;
  if (!("live" in form.dataset) || event.submitter?.hasAttribute("formaction")) return;
  event.preventDefault();
  const fields = [...new FormData(form, event.submitter)].filter(([, value]) => value !== "");
  if (form.getAttribute("method") === "post") change(fields); // a field is named method
  else show(`${location.pathname}?${new URLSearchParams(fields)}`);
});

main.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-live]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(link.href);
});

main.addEventListener("change", ({ target: { form } }) => {
  // Deferred, since removing a field that has the focus is a change too.
  setTimeout(() => form?.isConnected && "onChange" in form.dataset && form.requestSubmit());
});

main.addEventListener("input", ({ target, isComposing }) => {
  edited = true;
  if (target.type === "range") target.nextElementSibling.value = target.value;
  if (isComposing || !target.form || !("onInput" in target.form.dataset)) return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => document.getElementById(target.id)?.form.requestSubmit(), 250);
});

main.addEventListener("keydown", (event) => {
  const way = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" }[event.key];
  if (!way || !event.target.matches(":is(.stars, .numbers) button")) return;
  event.preventDefault();
  if (event.target[way]?.matches("button")) event.target[way].focus();
});

// The sign-in link carries the token after a #, which no server or log ever sees.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
if (token) {
  history.replaceState(null, "", location.pathname + location.search);
  const field = document.querySelector("#token");
  if (field) {
    field.value = token;
    field.form.requestSubmit();
  }
}
prepare();
