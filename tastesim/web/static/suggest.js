// A box marked data-suggest="users", "tags" or "values" (with data-of) offers the names that match what is typed.
const listOf = (input) => input.parentElement.querySelector("[role=listbox]");
const isBox = (element) => element.matches?.("[data-suggest]");

function close(input) {
  listOf(input)?.remove();
  input.ariaExpanded = "false";
  input.removeAttribute("aria-activedescendant");
}

function choose(input, name) {
  input.value = name;
  close(input);
  if ("submits" in input.dataset) input.form.requestSubmit();
}

function open(input, names) {
  const list = input.parentElement.appendChild(document.createElement("ul"));
  list.id = `${input.id}-names`;
  list.setAttribute("role", "listbox");
  for (const [place, name] of names.entries()) {
    const option = list.appendChild(document.createElement("li"));
    Object.assign(option, { id: `${list.id}-${place}`, textContent: name });
    option.setAttribute("role", "option");
    option.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
    option.addEventListener("click", () => choose(input, name));
  }
  input.setAttribute("aria-controls", list.id);
  input.ariaExpanded = "true";
}

async function offer(input) {
  const text = input.value, query = new URLSearchParams({ kind: input.dataset.suggest, of: input.dataset.of ?? "", text });
  const names = await fetch(`/suggest?${query}`, { headers: { Accept: "application/json" } })
    .then((response) => response.json())
    .catch(() => []);
  if (input.value !== text || document.activeElement !== input) return;
  close(input);
  if (names.length) open(input, names);
}

document.addEventListener("input", ({ target }) => isBox(target) && offer(target));
document.addEventListener("click", ({ target }) => isBox(target) && target.dataset.suggest !== "users" && offer(target));
document.addEventListener("focusout", ({ target }) => isBox(target) && close(target));

document.addEventListener("keydown", (event) => {
  const input = event.target, list = isBox(input) && listOf(input);
  if (!list || event.isComposing) return;
  const chosen = list.querySelector("[aria-selected=true]");
  const next = {
    ArrowDown: chosen?.nextElementSibling ?? list.firstElementChild,
    ArrowUp: chosen?.previousElementSibling ?? list.lastElementChild,
  }[event.key];
  if (next) {
    for (const option of list.children) option.ariaSelected = String(option === next);
    input.setAttribute("aria-activedescendant", next.id);
  } else if (event.key === "Enter" && chosen) choose(input, chosen.textContent);
  else if (event.key === "Escape") close(input);
  else return;
  event.preventDefault();
});
