// Forms and links marked data-live, and forms that send themselves.
import { main, show } from "./live.js";

const TYPING_MS = 250;
let typing;

main.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if ("change" in form.dataset) return;
  if ("live" in form.dataset && !submitter?.hasAttribute("formaction")) {
    event.preventDefault();
    const fields = [...new FormData(form, submitter)].filter(([, value]) => value !== "");
    show(`${location.pathname}?${new URLSearchParams(fields)}`);
    // What is being typed stays as it is, since an input method may still be composing it.
    if ("onInput" in form.dataset) main.dispatchEvent(new Event("input"));
  } else if ((submitter?.getAttribute("formmethod") ?? form.getAttribute("method")) === "post") {
    if (form.ariaBusy) event.preventDefault(); // a double click
    form.ariaBusy = "true";
  }
});

main.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-live]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(link.href, link);
});

main.addEventListener("change", ({ target: { form } }) => {
  // Deferred, since removing a field that has the focus is a change too.
  setTimeout(() => form?.isConnected && "onChange" in form.dataset && form.requestSubmit());
});

export function isEdited(field) {
  if (field.options) {
    return field.selectedIndex !== Math.max([...field.options].findIndex((each) => each.defaultSelected), 0);
  }
  if (["checkbox", "radio"].includes(field.type)) return field.checked !== field.defaultChecked;
  return field.type !== "range" && field.value !== field.defaultValue;
}

main.addEventListener("input", ({ target, target: { form } }) => {
  if (!form) return;
  // A button that acts on a preview waits until the preview shows what the form holds.
  for (const button of form.querySelectorAll("[data-needs-preview]")) {
    button.disabled = !button.value || [...form.querySelectorAll("input, select, textarea")].some(isEdited);
  }
  // A field that is emptied, as by its ×, gives no change event until it is left.
  const isCleared = "onChange" in form.dataset && !target.value && isEdited(target);
  if (!("onInput" in form.dataset) && !isCleared) return;
  clearTimeout(typing);
  typing = setTimeout(() => form.isConnected && form.requestSubmit(), TYPING_MS);
});

// After Back, the browser restores forms as they were left: sent, and with their file chosen.
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
  for (const input of main.querySelectorAll("[type=file]")) input.value = "";
});
main.addEventListener("click", ({ target }) => target.type === "file" && (target.value = ""));
