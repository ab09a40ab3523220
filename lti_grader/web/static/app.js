// Every page works without this file. It adds live regions, file drops and manners inside an LMS's frame.

const FIRST_WAIT_MS = 700;
const LONGEST_WAIT_MS = 5000;
const RESUBMIT_AFTER_MS = 5000;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function isBeingUsed(part) {
  const fields = [...part.querySelectorAll("input:not([type=hidden], [type=checkbox], [type=radio]), textarea")];
  const isTypedIn = (field) => field === document.activeElement || field.value !== field.defaultValue;
  return fields.some(isTypedIn) || part.querySelector(":is(:popover-open)") !== null;
}

/** Keep a `data-poll` region in step with the server until the server drops the attribute. */
async function poll(region) {
  let shown = region.innerHTML;
  for (let wait = FIRST_WAIT_MS; "poll" in region.dataset; wait = Math.min(wait * 1.25, LONGEST_WAIT_MS)) {
    await pause(wait);
    if (document.hidden || isBeingUsed(region)) continue;
    // A dropped connection or a restarting server is worth another try; a refusal is not.
    const response = await fetch(region.dataset.poll || location.href, { headers: window.frameSession?.headers }).catch(() => null);
    if (!response || response.status >= 500 || response.status === 429) continue;
    if (!response.ok) return;
    const page = new DOMParser().parseFromString(await response.text().catch(() => shown), "text/html");
    const fresh = page.getElementById(region.id);
    if (!fresh) {
      // The work has ended and the whole page has moved on, but a reload must not take what someone is typing.
      if (isBeingUsed(document)) continue;
      if (window.frameSession) return frameSession.visit(region.dataset.poll ? location.href : response.url);
      return region.dataset.poll ? location.reload() : location.assign(response.url);
    }
    if (!("poll" in fresh.dataset)) delete region.dataset.poll;
    if (fresh.innerHTML !== shown) {
      shown = fresh.innerHTML;
      region.replaceChildren(...fresh.childNodes);
    }
  }
}
document.querySelectorAll("[data-poll]").forEach(poll);

function onDropZone(type, handle) {
  document.addEventListener(type, (event) => {
    const zone = event.target.closest?.("[data-drop-zone]");
    if (zone) handle(zone, zone.querySelector("input[type=file]"), event);
  });
}
onDropZone("dragover", (zone, input, event) => {
  event.preventDefault();
  zone.classList.add("dragging");
});
onDropZone("dragleave", (zone) => zone.classList.remove("dragging"));
onDropZone("drop", (zone, input, event) => {
  event.preventDefault();
  zone.classList.remove("dragging");
  const chosen = new DataTransfer();
  for (const file of [...event.dataTransfer.files].slice(0, input.multiple ? undefined : 1)) chosen.items.add(file);
  input.files = chosen.files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
});
onDropZone("change", (zone, input) => {
  zone.querySelector("[data-chosen]").textContent = [...input.files].map((file) => file.name).join(", ");
});

// A double click must not hand in, or release, twice. A form that downloads stays on the page, so it is freed again.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), RESUBMIT_AFTER_MS);
});

const openMenu = () => document.querySelector("[data-menu][open]");
for (const type of ["click", "focusin"]) {
  document.addEventListener(type, (event) => {
    if (!event.target.closest("[data-menu]")) openMenu()?.removeAttribute("open");
  });
}
document.addEventListener("keydown", (event) => {
  const menu = openMenu();
  if (event.key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

for (const button of document.querySelectorAll("[data-back]")) {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
}

// A link into a folded part of the page unfolds it.
document.getElementById(location.hash.slice(1))?.closest("details")?.setAttribute("open", "");

// Canvas fits its frame to this height, which spares a second scroll bar. Moodle ignores the message.
if (window.parent !== window) {
  const MENU_ROOM_PX = 480;
  new ResizeObserver(() => {
    const height = Math.max(document.body.offsetHeight, MENU_ROOM_PX);
    window.parent.postMessage({ subject: "lti.frameResize", height }, "*");
  }).observe(document.body);
}
