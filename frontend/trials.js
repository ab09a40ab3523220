// Run and Check. A program that wants input stops, and is run again from its start with one more line.

import { isPassing, pause } from "./server.js";

// A poll costs the server about a tenth of a run, and polls are needed only when it is busy.
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 1500;
const SLOW_MS = 400;
const MOST_FAILED_POLLS = 5;

export class Trials {
  #turn = 0;
  #request;

  constructor({ part, editor, words, url, stopUrl, ask, explain, showFile }) {
    Object.assign(this, { part, editor, words, url, stopUrl, ask, explain, showFile });
    const output = part("output");
    output.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#answer(event.target.elements.line, event.submitter?.name === "end");
    });
    // Several pasted lines are several answers.
    output.addEventListener("paste", (event) => {
      const text = event.clipboardData.getData("text").replaceAll("\r\n", "\n").replace(/\n$/, "");
      if (event.target.name !== "line" || !text.includes("\n")) return;
      event.preventDefault();
      this.#answer(event.target, false, text);
    });
    output.addEventListener("keydown", (event) => {
      if (event.key === "Escape") editor.focus();
      if (event.ctrlKey && event.key === "d" && event.target.name === "line") {
        event.preventDefault();
        this.#answer(event.target, true);
      }
    });
  }

  start(kind) {
    this.#request = { kind, files: this.editor.files, stdin: "", ended: false };
    this.editor.annotate("error", []);
    return this.#send();
  }

  stop() {
    this.#turn++;
    this.#setBusy(false);
    this.part("output").querySelector("form")?.remove();
    this.#say(this.words.stopped);
    this.editor.focus();
    this.ask(this.stopUrl, {});
  }

  #answer(field, ended, pasted = "") {
    if (field.readOnly) return;
    field.readOnly = true;
    const line = field.value + pasted;
    this.#request = { ...this.#request, stdin: this.#request.stdin + (ended && !line ? "" : `${line}\n`), ended };
    this.#send();
  }

  async #send() {
    const turn = ++this.#turn;
    const slow = setTimeout(() => turn === this.#turn && this.#setBusy(true), SLOW_MS);
    this.#say(this.#request.kind === "run" ? this.words.running : this.words.checking);
    let reply = await this.ask(this.url, this.#request);
    const { poll, number } = reply;
    for (let wait = FIRST_WAIT_MS, failed = 0; reply.waiting || (poll && isPassing(reply) && ++failed < MOST_FAILED_POLLS); wait *= 1.5) {
      await pause(Math.min(wait, LONGEST_WAIT_MS));
      if (turn !== this.#turn) break;
      reply = await this.ask(poll);
    }
    clearTimeout(slow);
    if (turn !== this.#turn) return;
    this.#setBusy(false);
    if (reply.status === 200) {
      this.#request.continues = number;
      this.#show(reply);
    } else this.#fail(reply);
  }

  #show({ html, summary, errors, wants_input }) {
    const output = this.part("output");
    const hadFocus = output.contains(document.activeElement);
    const isReply = output.querySelector("input:read-only") !== null;
    const heard = isReply ? output.querySelector("[data-transcript]").textContent.length : 0;
    output.innerHTML = html;
    const transcript = output.querySelector("[data-transcript]");
    this.#say(summary, transcript?.textContent.slice(heard).slice(-500));
    this.part("stop").hidden = !wants_input;
    const isCurrent = JSON.stringify(this.editor.files) === JSON.stringify(this.#request.files);
    if (isCurrent && errors.length) {
      this.editor.annotate("error", errors);
      this.showFile(errors[0].file);
    }
    transcript?.parentElement.scrollTo(0, transcript.parentElement.scrollHeight);
    if (wants_input) output.querySelector("input").focus();
    else if (hadFocus) output.focus({ preventScroll: true });
    this.part("summary").scrollIntoView({ block: "nearest" });
  }

  #fail(reply) {
    this.#say(this.explain(reply));
    const field = this.part("output").querySelector("input:read-only");
    field?.form.remove();
  }

  #say(summary, printed = "") {
    this.part("summary").textContent = summary;
    this.part("spoken").textContent = `${printed} ${summary}`;
  }

  #setBusy(isBusy) {
    this.part("stop").hidden = !isBusy;
    this.part("output").ariaBusy = String(isBusy);
  }
}
