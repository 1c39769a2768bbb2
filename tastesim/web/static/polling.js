// An element marked data-poll="MILLISECONDS" keeps itself up to date.
// With data-version, the server answers 204 while nothing has changed.
import { isLoading, main, merge, parse, show } from "./live.js";

const polled = () => main.querySelector("[data-poll]");
let timer;

async function refresh(box) {
  const address = location.href, headers = { "Tastesim-Version": box.dataset.version ?? "" };
  const response = await fetch(address, { headers, signal: AbortSignal.timeout(20000) });
  if (box.id === "signed-out") return response.ok && location.reload();
  if (response.status === 401 || response.redirected) return location.assign(response.url);
  if (!response.ok) throw new Error(response.statusText);
  if (response.status === 204) return;
  const fresh = parse(await response.text()).getElementById(box.id);
  if (isLoading() || address !== location.href || box !== polled()) return;
  if (!fresh?.dataset.poll) return show(); // what was awaited has happened
  box.dataset.version = fresh.dataset.version ?? "";
  merge(box, fresh);
}

async function poll() {
  const box = polled(), offline = document.querySelector("#offline");
  try {
    if (box && !document.hidden) await refresh(box);
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
  schedule();
}

function schedule() {
  clearTimeout(timer);
  if (polled()) timer = setTimeout(poll, Number(polled().dataset.poll));
}

main.addEventListener("merged", schedule);
schedule();
