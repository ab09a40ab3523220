// The student's workspace: joins the editor to its draft, its files, Run and Check, and the hand-in form.
// templates/work/workspace.html draws the parts, and supplies every sentence.

import { Draft } from "./draft.js";
import { Editor } from "./editor.js";
import { manageFiles } from "./files.js";
import { ask as askServer } from "./server.js";
import { Trials } from "./trials.js";

const root = document.getElementById("workspace");
const part = (name) => root.querySelector(`[data-part="${name}"]`);
const setup = JSON.parse(root.dataset.setup);
const words = JSON.parse(root.dataset.words);
const ask = (url, data) => askServer(url, root.dataset.csrf, data);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const explain = (reply) => reply.problem ?? (reply.status === 401 ? words.sessionEnded : words.noAnswer);

let draft;
const onChange = () => draft?.changed();

root.hidden = false;
const editor = new Editor(part("editor"), {
  words,
  modes: setup.modes,
  keys: { "Mod-Enter": () => start("run"), "Mod-Shift-Enter": () => part("check") && start("check"), "Mod-s": () => draft?.save() },
  onEdit: onChange,
});
const drawFiles = manageFiles({ part, editor, words, limits: setup.limits, onChange, complain: (text) => setTimeout(() => warn(text, true)) });
const trials = new Trials({ part, editor, words, url: setup.trials_url, stopUrl: setup.stop_url, ask, explain, showFile });

function start(kind) {
  draft?.save();
  trials.start(kind);
}

function showFile(name) {
  if (name === editor.current || !editor.names.includes(name)) return;
  editor.show(name);
  drawFiles();
}

function load(files) {
  editor.load(files);
  drawFiles();
}

/** A warning about one action stays until it is clicked away. One about saving goes with its cause. */
function warn(text, isAboutAction = false) {
  const warning = part(isAboutAction ? "complaint" : "warning");
  warning.hidden = !text;
  if (warning.textContent !== text) warning.textContent = text;
}

function showState(state, reply) {
  part("state").dataset.state = state;
  part("state").textContent = words.states[state];
  if (state !== "saving") warn(state === "refused" ? explain(reply) : (words.warnings[state] ?? ""));
}

function showHints(hints) {
  editor.annotate("hint", hints);
  const items = hints.map(({ file, line, message }) => {
    const place = words.place.replace("{line}", line).replace("{name}", () => file);
    const link = element("button", { type: "button", className: "line-link", textContent: place });
    Object.assign(link.dataset, { file, line });
    const item = element("li");
    item.append(link, ` ${message}`);
    return item;
  });
  part("hints").hidden = !hints.length;
  part("hint-count").textContent = hints.length;
  part("hint-list").replaceChildren(...items);
}

function showOther({ files, saved_at }) {
  part("other-time").textContent = saved_at;
  part("other-code").replaceChildren(...files.flatMap(({ name, text }) => [element("strong", { textContent: name }), element("pre", { textContent: text })]));
  part("conflict").hidden = false;
}

if (setup.draft_url) {
  const page = { files: () => editor.files, load, showState, showHints, showOther };
  draft = new Draft({ key: setup.storage_key, draft: setup.draft, ask: (data) => ask(setup.draft_url, data), page });
} else {
  load(setup.draft.files);
  showHints(setup.draft.hints);
}

const ACTIONS = {
  run: () => start("run"),
  check: () => start("check"),
  stop: () => trials.stop(),
  "keep-mine": () => resolve(() => draft.keepMine()),
  "take-other": () => resolve(() => draft.takeOther()),
};

function resolve(choice) {
  part("conflict").hidden = true;
  choice();
  editor.focus();
}

root.addEventListener("click", ({ target }) => {
  const { part: name, command, file, line, start: point } = target.closest("button")?.dataset ?? {};
  warn("", true);
  if (target.closest("[data-menu] button")) target.closest("[data-menu]").open = false;
  ACTIONS[name]?.();
  if (command) editor.command(command);
  if (line) {
    editor.goTo(file, Number(line));
    drawFiles();
  }
  if (point) {
    // The student's other files stay, since Undo could not bring a deleted one back.
    for (const one of setup.starting_points[point].toReversed()) editor.put(one.name, one.text);
    drawFiles();
    onChange();
    editor.focus();
  }
});

// Without this script the form has a plain text box. With it, the form sends the editor's files.
const box = document.getElementById("code");
if (box) {
  const field = element("input", { type: "hidden", name: "draft" });
  const { form } = box;
  box.parentElement.replaceWith(field);
  form.addEventListener("submit", () => (field.value = draft ? JSON.stringify(draft.forForm()) : ""));
}
