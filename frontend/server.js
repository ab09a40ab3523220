// Requests that carry the page's session, also in a frame that keeps no cookie.

const GIVE_UP_MS = 20_000;
// Browsers let a request outlive its page only if it is small.
const KEEPALIVE_CHARACTERS = 15_000;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Resolves to the reply's JSON with its `status`, which is 0 if no answer came. */
export async function ask(url, csrfToken, data) {
  const headers = { ...window.frameSession?.headers, Accept: "application/json" };
  const options = { headers, signal: AbortSignal.timeout(GIVE_UP_MS) };
  if (data) {
    const body = JSON.stringify(data);
    Object.assign(headers, { "Content-Type": "application/json", "X-CSRFToken": csrfToken });
    Object.assign(options, { method: "POST", body, keepalive: document.hidden && body.length < KEEPALIVE_CHARACTERS });
  }
  const response = await fetch(url, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  // A page in place of our JSON, such as a Wi-Fi network's sign-in, is no answer.
  return { ...answer, status: !response || (response.ok && !answer) ? 0 : response.status };
}

export const isPassing = ({ status }) => status === 0 || status === 429 || status >= 500;
