// Every page works without this file. It keeps a page current, and shows answers in place.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const boxes = (within) => all("input[type=checkbox]", within);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

function localize(page) {
  for (const time of all("time[data-clock]", page)) time.textContent = clock.format(new Date(time.dateTime));
  return page;
}

async function load(url, options) {
  const reply = await fetch(url, options);
  if (reply.status === 401) location.reload();
  return { ok: reply.ok, page: localize(new DOMParser().parseFromString(await reply.text(), "text/html")) };
}

function countTicks() {
  for (const count of all("[data-ticked]")) {
    const ticked = boxes(count.closest("form")).filter((box) => box.checked).length;
    count.textContent = ticked ? `\u00a0${ticked}` : "";
  }
}

// Only what the operator ticked stays ticked: a row that arrives later never is.
function replace(region, fresh) {
  if (region.innerHTML === fresh.innerHTML) return;
  const ticked = new Set(boxes(region).filter((box) => box.checked).map((box) => box.value));
  const identify = (control) => control.value || control.getAttribute("href") || control.textContent;
  const focused = region.contains(document.activeElement) && identify(document.activeElement);
  region.replaceChildren(...fresh.childNodes);
  for (const box of boxes(region)) box.checked = ticked.has(box.value);
  all("a, button, input", region).find((control) => identify(control) === focused)?.focus({ preventScroll: true });
}

// The server answers when something has changed since the version that is on show.
async function follow(version) {
  const offline = document.getElementById("offline");
  for (;;) {
    await pause(offline.textContent ? 3000 : 400);
    if (document.hidden) continue;
    const url = new URL(location);
    if (!offline.textContent) url.searchParams.set("since", version);
    const { ok, page } = await load(url, { signal: AbortSignal.timeout(40_000) }).catch(() => ({}));
    offline.textContent = ok ? "" : "The server is out of reach. This page may be out of date.";
    if (!ok) continue;
    version = page.body.dataset.version;
    document.title = page.title;
    for (const fresh of all("[data-live]", page)) replace(document.getElementById(fresh.id), fresh);
    for (const fresh of all("[data-toggled]", page)) document.getElementById(fresh.id).hidden = fresh.hidden;
    countTicks();
  }
}

function popUp(page) {
  const dialog = document.querySelector("dialog");
  dialog.firstElementChild.replaceChildren(page.getElementById("answer"));
  dialog.ariaLabel = dialog.querySelector("h1").textContent;
  dialog.showModal();
  dialog.scrollTop = 0;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const problem = form.querySelector(".problem");
  const body = new URLSearchParams(new FormData(form));
  problem.textContent = form.elements.pin.value = "";
  form.ariaBusy = "true";
  const { ok, page } = await load(form.action, { method: "POST", body }).catch(() => ({}));
  form.ariaBusy = null;
  if (ok) return popUp(page);
  problem.textContent = page?.querySelector(".problem")?.textContent ?? "The server did not answer.";
});

document.addEventListener("click", (event) => {
  const tickAll = event.target.closest("[data-tick-all]");
  if (tickAll) {
    const drawn = boxes(tickAll.form);
    const tick = drawn.some((box) => !box.checked);
    for (const box of drawn) box.checked = tick;
  }
  countTicks();
  const link = event.target.closest("a[data-in-place]");
  if (link && !(event.metaKey || event.ctrlKey || event.shiftKey)) {
    event.preventDefault();
    load(link.href).then(({ page }) => popUp(page)).catch(() => location.assign(link.href));
  }
});

localize(document);
if (document.body.dataset.version) follow(document.body.dataset.version);
