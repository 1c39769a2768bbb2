// Fetching a page and merging it into the one that is shown.
import { Idiomorph } from "./idiomorph.js";
import { park, say, UNREACHABLE } from "./toast.js";

export const main = document.querySelector("main");
let latest = 0; // the newest request; the answers to older ones are dropped
let wanted = null; // its address, while it is on its way
let typed = false; // since that request

export const isLoading = () => wanted !== null;
export const parse = (text) => new DOMParser().parseFromString(text, "text/html");
main.addEventListener("input", () => (typed = true));

/** `anchor` is an element whose section keeps its place on the screen. False if no answer came. */
export async function show(address = wanted ?? location.href, anchor = document.activeElement) {
  const turn = ++latest, section = anchor.closest("main section[id]")?.id;
  [wanted, typed, main.ariaBusy] = [address, false, "true"];
  try {
    const response = await fetch(address), page = parse(await response.text());
    if (turn !== latest) return true;
    if (response.status === 401 || response.redirected) {
      location.assign(response.url);
      return true;
    }
    keepingPlace(section, () => merge(main, page.querySelector("main")));
    document.title = page.title;
    history.replaceState(null, "", address);
    return true;
  } catch {
    say(UNREACHABLE, { bad: true });
    return false;
  } finally {
    if (turn === latest) wanted = main.ariaBusy = null;
  }
}

export function merge(shown, fresh) {
  if (shown.querySelector("#toast")) park();
  Idiomorph.morph(shown, [...fresh.childNodes], {
    morphStyle: "innerHTML",
    ignoreActiveValue: typed,
    callbacks: { beforeAttributeUpdated: (name) => name !== "open" }, // the reader's own choice
  });
  main.dispatchEvent(new Event("merged"));
}

function keepingPlace(id, update) {
  const section = () => document.getElementById(id);
  const top = section()?.getBoundingClientRect().top, hadFocus = main.contains(document.activeElement);
  const focused = document.activeElement.id;
  update();
  if (top !== undefined && section()) scrollBy(0, section().getBoundingClientRect().top - top);
  // An element without its id may have been reused for another row.
  if (hadFocus && (!focused || document.activeElement.id !== focused)) {
    (document.getElementById(focused) ?? section() ?? main).focus({ preventScroll: true });
  }
}
