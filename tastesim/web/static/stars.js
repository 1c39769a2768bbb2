// A row of stars is one stop for Tab. The arrow keys move within it.
import { main } from "./live.js";

function setStops() {
  for (const picker of main.querySelectorAll(".stars, .numbers")) {
    const buttons = [...picker.querySelectorAll("button")];
    const stop = picker.querySelector("[aria-pressed=true]") ?? buttons[0];
    for (const button of buttons) button.tabIndex = button === stop ? 0 : -1;
  }
}

main.addEventListener("keydown", (event) => {
  const way = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" }[event.key];
  if (!way || !event.target.matches(":is(.stars, .numbers) button")) return;
  event.preventDefault();
  if (event.target[way]?.matches("button")) event.target[way].focus();
});

main.addEventListener("input", ({ target }) => {
  if (target.type === "range") target.nextElementSibling.value = target.value;
});

main.addEventListener("merged", setStops);
setStops();
