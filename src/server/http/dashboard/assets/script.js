// Every page works without this file. It keeps a page current, and shows answers in place.
"use strict";

const PATIENCE_MS = 15_000;
const LONG_POLL_MS = 40_000;

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const boxes = (within) => all("input[type=checkbox]", within);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

function localize(page) {
  for (const time of all("time[data-clock]", page)) time.textContent = clock.format(new Date(time.dateTime));
  return page;
}

// It has no `page` where the server gave no answer in time.
async function load(url, options = {}, patience = PATIENCE_MS) {
  try {
    const reply = await fetch(url, { ...options, signal: AbortSignal.timeout(patience) });
    if (reply.status === 401) location.reload();
    return { ok: reply.ok, page: localize(new DOMParser().parseFromString(await reply.text(), "text/html")) };
  } catch {
    return { ok: false };
  }
}

function countTicks() {
  for (const count of all("[data-ticked]")) {
    const ticked = boxes(count.closest("form")).filter((box) => box.checked).length;
    count.textContent = ticked ? `\u00a0${ticked}` : "";
  }
}

// Makes `shown` like `fresh`, keeping every node that it can, and with it the ticks, the focus and what was typed.
// A box is known by its value, so a tick never passes to another row.
function update(shown, fresh) {
  if (shown.isEqualNode(fresh) || shown.dataset?.scripts !== undefined) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.nodeValue = fresh.nodeValue);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const identify = (node) => `${node.nodeName} ${node.id} ${node.dataset?.key}`;
  const spare = new Map();
  for (const child of shown.childNodes) spare.set(identify(child), [...(spare.get(identify(child)) ?? []), child]);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(identify(child))?.shift(), child]);
  for (const gone of [...spare.values()].flat()) gone.remove();
  let next = shown.firstChild;
  for (const [kept, child] of pairs) {
    if (kept) update(kept, child);
    if (kept && kept === next) next = next.nextSibling;
    else shown.insertBefore(kept ?? child, next);
  }
}

// Whatever is in the middle of the screen stays there, unless the reader is at the top.
function keepingPlace(change) {
  const inView = (element) => element.getBoundingClientRect().bottom > innerHeight / 2;
  const anchor = scrollY > 0 && all("main :is(h2, li, p, dd, pre)").find(inView);
  const before = anchor && anchor.getBoundingClientRect().top;
  change();
  if (anchor && anchor.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - before);
}

// The server answers when something has changed since the version that is on show.
async function follow(version) {
  const offline = document.getElementById("offline");
  for (;;) {
    await pause(offline.textContent ? 3000 : 400);
    if (document.hidden) continue;
    const url = new URL(location);
    if (!offline.textContent) url.searchParams.set("since", version);
    const { ok, page } = await load(url, {}, LONG_POLL_MS);
    offline.textContent = ok ? "" : "The server is out of reach. This page may be out of date.";
    if (!ok) continue;
    version = page.body.dataset.version;
    document.title = page.title;
    keepingPlace(() => ["nav", "main"].forEach((part) => update(document.querySelector(part), page.querySelector(part))));
    countTicks();
  }
}

function popUp(answer) {
  const dialog = document.querySelector("dialog");
  dialog.firstElementChild.replaceChildren(answer);
  dialog.ariaLabel = dialog.querySelector("h1").textContent;
  dialog.showModal();
  dialog.scrollTop = 0;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  const problem = form.querySelector(".problem");
  const body = new URLSearchParams(new FormData(form));
  problem.textContent = form.elements.pin.value = "";
  form.setAttribute("aria-busy", "true");
  const { ok, page } = await load(form.action, { method: "POST", body });
  form.removeAttribute("aria-busy");
  if (ok) {
    form.reset();
    countTicks();
    return popUp(page.getElementById("answer"));
  }
  problem.textContent =
    page?.querySelector(".problem")?.textContent ?? "The server did not answer, so this may or may not be saved. Try again.";
});

document.addEventListener("click", async (event) => {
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
    const { page } = await load(link.href);
    popUp(page?.getElementById("answer") ?? document.getElementById("unreachable").content.cloneNode(true));
  }
});

// A page that Back brings from memory may be from before a sign-out.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  document.body.hidden = true;
  location.reload();
});

localize(document);
if (document.body.dataset.version) follow(document.body.dataset.version);

// A sign-in link works once. A program that renders it for a preview never has the focus.
const welcome = document.querySelector("[data-at-once]");
if (welcome) {
  const button = welcome.querySelector("button");
  welcome.addEventListener("submit", () => (button.disabled = true));
  addEventListener("focus", () => button.click());
  if (document.hasFocus()) button.click();
}
