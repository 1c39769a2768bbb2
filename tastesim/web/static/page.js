// Everything on the page works without scripts too. With them, it updates in place.
import "./changes.js";
import "./forms.js";
import "./polling.js";
import "./signin.js";
import "./stars.js";
import "./suggest.js";

// On a slow connection people type and choose before the scripts arrive. Act on that now.
function isEdited(field) {
  if (field.options) {
    return field.selectedIndex !== Math.max([...field.options].findIndex((each) => each.defaultSelected), 0);
  }
  if (["checkbox", "radio"].includes(field.type)) return field.checked !== field.defaultChecked;
  return field.type !== "range" && field.value !== field.defaultValue;
}

if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  for (const field of document.querySelectorAll("main input, main select")) {
    if (!isEdited(field)) continue;
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  }
}
