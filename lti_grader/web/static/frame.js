// Carries the session from page to page in a frame that may keep no cookie. See web/frames.py.

const tag = document.querySelector("meta[name=frame-session]");
let session = tag?.content;
// A page that is saved to disk must not take it along.
tag?.remove();

try {
  // Back and Reload ask without the session. They get the page that says it has ended, which then finds it here.
  if (parent !== window && session) localStorage.setItem("frame-session", session);
  else if (parent !== window) session = localStorage.getItem("frame-session");
} catch {
  // Storage is blocked too, so Back and Reload need a new launch.
}

const isOurs = (url) => url.origin === location.origin;
const field = (name) => Object.assign(document.createElement("input"), { type: "hidden", name, value: session });

function visit(url, target = "") {
  const form = Object.assign(document.createElement("form"), { method: "post", action: url, target });
  form.append(field("frame_open"));
  document.body.append(form);
  form.submit();
}

function followLink(event) {
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented || event.button > 1 || !isOurs(link)) return;
  if (link.hash && link.pathname + link.search === location.pathname + location.search) return;
  event.preventDefault();
  visit(link.href, event.button || event.ctrlKey || event.metaKey ? "_blank" : link.target);
}

function sendForm(event) {
  const { target: form, submitter } = event;
  const attribute = (name) => submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name) ?? "";
  const url = new URL(attribute("action"), location.href);
  if (event.defaultPrevented || !isOurs(url) || "withoutSession" in form.dataset) return;
  if (attribute("method").toLowerCase() === "post") {
    // The server looks only at the first field, and a control elsewhere on the page can belong to this form.
    const first = field("frame_send");
    if (form.id) first.setAttribute("form", form.id);
    (form.id ? document.body : form).prepend(first);
    setTimeout(() => first.remove());
  } else {
    event.preventDefault();
    url.search = new URLSearchParams(new FormData(form, submitter));
    visit(url);
  }
}

if (tag) {
  // This makes the history forget the POST, which the next person at this computer could send again.
  history.replaceState(null, "");
  addEventListener("click", followLink);
  addEventListener("auxclick", followLink);
  addEventListener("submit", sendForm);
  window.frameSession = { headers: { "X-Frame-Session": session }, visit };
  const onward = document.querySelector("[data-onward]");
  if (onward) isOurs(onward) ? visit(onward.href) : location.replace(onward.href);
} else if (session) {
  visit(location.href);
}
