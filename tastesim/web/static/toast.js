// The message at the bottom of the screen, and its Undo button.
export const UNREACHABLE = "The server does not answer. Check that it is running, then try again.";
const toast = document.querySelector("#toast");
const announcer = document.querySelector("#announcer"); // for screen readers
let timer;

export function say(message, { bad = false, undo = null, stay = false } = {}) {
  toast.className = bad ? "bad" : "";
  toast.textContent = announcer.textContent = message;
  if (undo) {
    const button = toast.appendChild(document.createElement("button"));
    Object.assign(button, { type: "button", textContent: "Undo", onclick: undo });
    // The toast stands where the focus is, so that Undo is the next stop for Tab.
    const focused = document.activeElement;
    if (focused.matches("main section, main")) focused.prepend(toast);
    else focused.closest("main form")?.after(toast);
  }
  clearTimeout(timer);
  if (!stay) timer = setTimeout(dismiss, bad ? 15000 : 8000);
}

export function dismiss() {
  if (toast.matches(":focus-within")) timer = setTimeout(dismiss, 2000);
  else toast.replaceChildren();
}

/** Take the toast out of what is about to be updated. */
export function park() {
  if (toast.parentElement !== document.body) document.body.append(toast);
}
