// CodeMirror, holding several files, each with its own undo history and notes.

import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentLess, indentMore, isolateHistory, redo, undo } from "@codemirror/commands";
import { cpp } from "@codemirror/lang-cpp";
import { java } from "@codemirror/lang-java";
import { python } from "@codemirror/lang-python";
import { HighlightStyle, bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

import { lineNotes, setNotes } from "./notes.js";

// What a language's record can name as its editor_mode.
const MODES = { cpp, java, python };
const COMMANDS = { undo, redo, indent: indentMore, dedent: indentLess };

// The colours of listings, in components.css.
const COLOURS = HighlightStyle.define([
  { tag: tags.comment, color: "#535c66", fontStyle: "italic" },
  { tag: [tags.string, tags.character], color: "#14602e" },
  { tag: [tags.number, tags.escape], color: "#8a4500" },
  { tag: [tags.keyword, tags.bool, tags.null, tags.processingInstruction], color: "#8a1f8a", fontWeight: "600" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.typeName], color: "#0b4a82" },
  { tag: [tags.function(tags.definition(tags.variableName)), tags.className], color: "#0b4a82", fontWeight: "600" },
]);

const THEME = EditorView.theme({
  // Not a share of the window's height: Canvas fits its frame to the page, and the two would chase each other.
  "&": { maxHeight: "28rem", fontSize: "var(--editor-font-size)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--bs-font-monospace)", lineHeight: "1.55" },
  ".cm-content, .cm-gutter": { minHeight: "13rem" },
  ".cm-content": { paddingBlock: "0.5rem" },
  ".cm-gutters": { border: "none", background: "var(--wash)", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "2.4em", paddingRight: "0.6em" },
  ".cm-activeLine, .cm-activeLineGutter": { background: "none" },
  "&.cm-focused .cm-activeLine, &.cm-focused .cm-activeLineGutter": { background: "#0f62ac0d" },
  ".cm-panels": { fontFamily: "var(--bs-body-font-family)" },
});

/** At the start of a line or over a selection Tab indents. Elsewhere it types spaces. */
function tab(view) {
  const { from, empty } = view.state.selection.main;
  const line = view.state.doc.lineAt(from);
  if (!empty || !line.text.slice(0, from - line.from).trim()) return indentMore(view);
  view.dispatch(view.state.replaceSelection("    "));
  return true;
}

/** Left to itself, Chrome gives text typed over a selection inline styles, which the page's policy forbids. */
function typeOverSelection({ inputType, data }, view) {
  const { from, to, empty } = view.state.selection.main;
  if (inputType !== "insertText" || !data || empty) return false;
  const insert = () => view.state.update(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  if (!view.state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, insert))) view.dispatch(insert());
  return true;
}

export class Editor {
  #states = new Map();
  #byName = new Compartment();
  #shared;
  #words;
  #modes;
  #view;
  current;

  /** `modes` maps a suffix to its mode, and `keys` a shortcut to its action. `onEdit` follows each change to a file's text. */
  constructor(host, { words, modes, keys, onEdit }) {
    // In a shadow root the styles are adopted sheets, which the content security policy allows.
    const root = host.attachShadow({ mode: "open" });
    const shortcuts = Object.entries(keys).map(([key, action]) => ({ key, run: () => (action(), true) }));
    this.#words = words;
    this.#modes = modes;
    this.#shared = [
      keymap.of([...shortcuts, ...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap]),
      keymap.of([{ key: "Tab", run: tab, shift: indentLess }]),
      [lineNumbers(), highlightActiveLine(), highlightActiveLineGutter(), highlightSpecialChars()],
      [history(), indentOnInput(), indentUnit.of("    "), bracketMatching(), closeBrackets()],
      [highlightSelectionMatches(), syntaxHighlighting(COLOURS), THEME, EditorView.lineWrapping, lineNotes],
      EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      EditorState.phrases.of(words.phrases),
      EditorView.updateListener.of((update) => {
        this.#states.set(this.current, update.state);
        if (update.docChanged) onEdit();
      }),
    ];
    this.#view = new EditorView({ root, parent: root });
  }

  get names() {
    return [...this.#states.keys()];
  }

  get files() {
    return [...this.#states].map(([name, state]) => ({ name, text: state.doc.toString() }));
  }

  /** Replace all the files. In those that stay, Undo brings the earlier text back. */
  load(files) {
    const kept = this.#states;
    this.#states = new Map(files.map(({ name }) => [name, kept.get(name)]));
    for (const { name, text } of files) this.#write(name, text);
    this.show(this.#states.has(this.current) ? this.current : files[0].name);
  }

  put(name, text) {
    this.#write(name, text);
    this.show(name);
  }

  rename(name) {
    const renamed = this.#states.get(this.current).update({ effects: this.#byName.reconfigure(this.#forName(name)) }).state;
    this.#states = new Map([...this.#states].map((entry) => (entry[0] === this.current ? [name, renamed] : entry)));
    this.show(name);
  }

  remove() {
    this.#states.delete(this.current);
    this.show(this.names[0]);
  }

  show(name) {
    this.current = name;
    this.#view.setState(this.#states.get(name));
  }

  focus() {
    this.#view.focus();
  }

  goTo(name, number) {
    if (!this.#states.has(name)) return;
    this.show(name);
    const { doc } = this.#view.state;
    const line = doc.line(Math.min(Math.max(number, 1), doc.lines));
    this.#view.dispatch({ selection: { anchor: line.to }, scrollIntoView: true });
    this.focus();
  }

  command(name) {
    COMMANDS[name](this.#view);
    this.focus();
  }

  /** Show `notes`, each with a file, a line and a message, in place of the earlier ones of this kind. */
  annotate(kind, notes) {
    for (const [name, state] of this.#states) {
      const change = { effects: setNotes.of({ kind, notes: notes.filter((note) => note.file === name) }) };
      if (name === this.current) this.#view.dispatch(change);
      else this.#states.set(name, state.update(change).state);
    }
  }

  #write(name, text) {
    const state = this.#states.get(name);
    if (state?.doc.toString() === text) return;
    const replace = () => ({ changes: { from: 0, to: state.doc.length, insert: text }, annotations: isolateHistory.of("full") });
    const extensions = [this.#shared, this.#byName.of(this.#forName(name))];
    this.#states.set(name, state ? state.update(replace()).state : EditorState.create({ doc: text, extensions }));
  }

  #forName(name) {
    const language = MODES[this.#modes[name.slice(name.lastIndexOf(".")).toLowerCase()]];
    const label = this.#words.editor.replace("{name}", () => name);
    return [language?.() ?? [], EditorView.contentAttributes.of({ "aria-label": label, "aria-description": this.#words.keys, tabindex: "0" })];
  }
}
