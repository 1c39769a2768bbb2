// Everything on the page works without scripts too. With them, it updates in place.
import "./changes.js";
import { isEdited } from "./forms.js";
import "./polling.js";
import "./signin.js";
import "./stars.js";
import "./suggest.js";

// On a slow connection people type and choose before the scripts arrive. Act on that now.
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  for (const field of document.querySelectorAll("main input, main select")) {
    if (!isEdited(field)) continue;
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  }
}
