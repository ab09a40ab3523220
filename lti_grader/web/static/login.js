// Ties a login to this frame where no cookie can: a secret is put away before the visit to the LMS, and shown after.
// It goes to LTI's platform storage where that is offered, and otherwise into the frame's name.

const PATIENCE_MS = 2000;
const NAMED = /^lti-grader:([\w-]+):(.*)$/s;

const page = document.getElementById("login");
const login = page.dataset;
const key = `state_${login.state}`;

/** The platform's answer, or null. */
function askPlatform(subject, fields) {
  if (!login.storageTarget) return null;
  return new Promise((resolve) => {
    const message_id = crypto.randomUUID();
    addEventListener("message", ({ origin, data }) => {
      if (origin === login.storageOrigin && data?.message_id === message_id && data.subject === `${subject}.response`) {
        resolve(data.error ? null : data);
      }
    });
    setTimeout(() => resolve(null), PATIENCE_MS);
    const target = login.storageTarget === "_parent" ? parent : parent.frames[login.storageTarget];
    target.postMessage({ subject, message_id, key, ...fields }, login.storageOrigin);
  }).catch(() => null);
}

async function leave() {
  if (!(await askPlatform("lti.put_data", { value: login.secret }))) {
    window.name = `lti-grader:${login.secret}:${window.name.replace(NAMED, "$2")}`;
  }
  location.replace(login.destination);
}

async function secret() {
  const named = window.name.match(NAMED);
  if (!named) return (await askPlatform("lti.get_data"))?.value;
  window.name = named[2];
  // Any site can name a frame of its own, so a name proves nothing unless the LMS itself sent this launch.
  return "sentByPlatform" in login ? named[1] : null;
}

async function arrive() {
  const form = page.querySelector("form");
  form.elements.proof.value = (await secret()) ?? "";
  try {
    // As with a cookie, the launch joins this browser's session, and signs out whoever had it.
    form.elements.frame_send.value = localStorage.getItem("frame-session") ?? "";
  } catch {
    // Storage is blocked too, so each frame has a session of its own.
  }
  form.submit();
}

if (login.secret) leave();
else arrive();
