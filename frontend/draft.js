// Keeps the draft on the server, and in this browser until the server has it.
//
// Each save has a random version, and names the versions that it was written on top of: the last one that
// the server confirmed, and those sent since, whose replies may have been lost. The server refuses a save
// that does not name the version it holds, so two computers never overwrite each other unasked.

import { isPassing } from "./server.js";

const QUIET_MS = 1000;
const LONGEST_UNSAVED_MS = 5000;
const RETRY_MS = 4000;
const VERSIONS_AT_EACH_END = 20;

const newVersion = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
export const sameFiles = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Runs `action` on this browser's storage. Some frames are given none, and it can be full. */
function stored(action) {
  try {
    return action(localStorage) ?? true;
  } catch {
    return false;
  }
}

export class Draft {
  #after;
  #saved;
  #unsent = null;
  #unsavedSince = 0;
  #timer;
  #sending = false;
  #copy = null;
  #other = null;

  /** `page` reads and loads the editor's files, and shows the state, the hints and another version. */
  constructor({ key, draft, ask, page }) {
    Object.assign(this, { key, ask, page });
    this.#adopt(draft);
    const left = stored((storage) => JSON.parse(storage.getItem(key)));
    if (left.files) {
      this.#copy = JSON.stringify(left);
      if (sameFiles(left.files, draft.files)) this.#dropCopy();
      else {
        this.#after = left.after;
        page.load(left.files);
        this.changed();
      }
    }
    addEventListener("online", () => this.save());
    addEventListener("focus", () => this.#refresh());
    addEventListener("pagehide", () => this.save());
    document.addEventListener("visibilitychange", () => (document.hidden ? this.save() : this.#refresh()));
    addEventListener("beforeunload", (event) => {
      if (!this.#isUnsaved || this.#copy || this.#unsent?.isInForm) return;
      this.save();
      event.preventDefault();
    });
  }

  changed() {
    this.#unsent = null;
    this.#keepCopy();
    if (this.#other) return;
    this.#unsavedSince ||= Date.now();
    this.page.showState("saving");
    this.#saveIn(Math.min(QUIET_MS, this.#unsavedSince + LONGEST_UNSAVED_MS - Date.now()));
  }

  /** The save that a hand-in carries along. */
  forForm() {
    if (!this.#isUnsaved) return { files: this.page.files(), version: this.#after[0], after: [] };
    const save = this.#next();
    this.#unsent.isInForm = true;
    return save;
  }

  async save() {
    if (this.#sending || this.#other) return;
    if (!this.#isUnsaved) return this.#settle();
    const save = this.#next();
    this.#sending = true;
    this.#unsavedSince = 0;
    const reply = await this.ask(save);
    this.#sending = false;
    if (reply.status === 200) {
      this.#after = [reply.version, ...this.#after.slice(this.#after.indexOf(save.version) + 1)];
      this.#saved = save.files;
      this.#unsent = null;
      if (this.#isUnsaved) return this.changed();
      this.page.showHints(reply.hints);
      this.#settle();
    } else if (reply.status === 409) {
      this.#other = reply;
      this.page.showState("conflict");
      this.page.showOther(reply);
    } else {
      this.page.showState(isPassing(reply) ? (this.#copy ? "offline" : "unkept") : "refused", reply);
      // A launch in another tab renews an ended session.
      if (isPassing(reply) || reply.status === 401) this.#saveIn(RETRY_MS);
    }
  }

  keepMine() {
    [this.#after, this.#saved] = [[this.#other.version], this.#other.files];
    this.#other = null;
    this.changed();
  }

  takeOther() {
    this.#adopt(this.#other);
    this.#other = null;
    this.#settle();
  }

  get #isUnsaved() {
    return this.#after.length > 1 || !sameFiles(this.page.files(), this.#saved);
  }

  #next() {
    if (!this.#unsent) {
      this.#unsent = { version: newVersion() };
      this.#after.push(this.#unsent.version);
      this.#after.splice(VERSIONS_AT_EACH_END, Math.max(0, this.#after.length - 2 * VERSIONS_AT_EACH_END));
      this.#keepCopy();
    }
    return { files: this.page.files(), version: this.#unsent.version, after: [...this.#after] };
  }

  #adopt({ files, version, hints }) {
    this.page.load(files);
    this.page.showHints(hints);
    [this.#after, this.#saved, this.#unsent] = [[version], this.page.files(), null];
  }

  #settle() {
    this.#dropCopy();
    this.#unsavedSince = 0;
    this.page.showState(this.#after[0] ? "saved" : "untouched");
  }

  /** On coming back to the page, take up what was written elsewhere meanwhile. */
  async #refresh() {
    if (this.#isUnsaved) return;
    const [known] = this.#after;
    const reply = await this.ask();
    if (reply.status !== 200 || this.#isUnsaved || this.#after[0] !== known || !reply.version || reply.version === known) return;
    this.#adopt(reply);
    this.page.showState("updated");
  }

  #saveIn(ms) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), ms);
  }

  #keepCopy() {
    const copy = JSON.stringify({ files: this.page.files(), after: this.#after });
    this.#copy = stored((storage) => storage.setItem(this.key, copy)) ? copy : null;
  }

  /** Nothing stays on a shared computer. Another tab's copy is that tab's to drop. */
  #dropCopy() {
    stored((storage) => storage.getItem(this.key) === this.#copy && storage.removeItem(this.key));
    this.#copy = null;
  }
}
