// An exam's countdown. The server keeps the time: this only shows it, and asks again now and then.

const ASK_EVERY_MS = 20_000;
const ASK_AT_THE_END_MS = 3000;
const WARN_AT_SECONDS = 300;

const clock = document.getElementById("exam-clock");
const part = (name) => clock.querySelector(`[data-clock="${name}"]`);
const twoDigits = (number) => String(number).padStart(2, "0");

let endsAt = performance.now() + 1000 * clock.dataset.seconds;
let askedAt = -Infinity;

async function ask() {
  askedAt = performance.now();
  const headers = { ...window.frameSession?.headers, Accept: "application/json", "X-CSRFToken": clock.dataset.csrf };
  const response = await fetch(clock.dataset.url, { method: "POST", headers }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (reply?.over) return window.frameSession ? frameSession.visit(clock.dataset.entrance) : location.assign(clock.dataset.entrance);
  if (reply?.seconds === undefined) return;
  endsAt = performance.now() + 1000 * reply.seconds;
  part("ends").textContent = reply.ends;
}

function tick() {
  const seconds = Math.max(0, Math.ceil((endsAt - performance.now()) / 1000));
  const minutes = Math.floor(seconds / 60);
  part("left").textContent = `${Math.floor(minutes / 60)}:${twoDigits(minutes % 60)}:${twoDigits(seconds % 60)}`;
  const warning = seconds === 0 ? clock.dataset.over : seconds <= WARN_AT_SECONDS ? clock.dataset.soon : "";
  if (part("warning").textContent !== warning) part("warning").textContent = warning;
  if (performance.now() - askedAt >= (seconds ? ASK_EVERY_MS : ASK_AT_THE_END_MS)) ask();
}

tick();
setInterval(tick, 500);
