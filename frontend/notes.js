// Errors and hints at their lines. They are written out, since a finger or a keyboard cannot hover.

import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";

export const setNotes = StateEffect.define();

class Sentence extends WidgetType {
  constructor(kind, message) {
    super();
    Object.assign(this, { kind, message });
  }

  eq(other) {
    return other.kind === this.kind && other.message === this.message;
  }

  toDOM() {
    const holder = Object.assign(document.createElement("div"), { className: "note-holder" });
    holder.append(Object.assign(document.createElement("div"), { className: `note note-${this.kind}`, textContent: this.message }));
    // Screen readers get the same sentences from the lists under the editor, and not amid the code.
    holder.ariaHidden = "true";
    return holder;
  }
}

const notes = StateField.define({
  create: () => [],
  update(shown, transaction) {
    const { doc } = transaction.state;
    // A note follows its line, and goes when that line is edited.
    let kept = shown
      .filter(({ from, to }) => !transaction.changes.touchesRange(from, to))
      .map((note) => ({ ...note, from: transaction.changes.mapPos(note.from), to: transaction.changes.mapPos(note.to) }));
    for (const { value } of transaction.effects.filter((effect) => effect.is(setNotes))) {
      const placed = value.notes.map(({ line, message }) => {
        const { from, to } = doc.line(Math.min(Math.max(line, 1), doc.lines));
        return { kind: value.kind, message, from, to };
      });
      kept = [...kept.filter((note) => note.kind !== value.kind), ...placed];
    }
    return kept;
  },
});

function decorations(state) {
  const all = state.field(notes);
  const failing = new Set(all.filter((note) => note.kind === "error").map((note) => note.from));
  const { head } = state.selection.main;
  // A line that is still being typed is always unfinished, so its hint waits until the cursor leaves.
  const isDue = ({ kind, from, to }) => kind === "error" || !(failing.has(from) || (from <= head && head <= to));
  const ranges = all.filter(isDue).flatMap(({ kind, message, from, to }) => [
    Decoration.line({ class: `line-${kind}` }).range(from),
    Decoration.widget({ widget: new Sentence(kind, message), block: true, side: 1 }).range(to),
  ]);
  return Decoration.set(ranges, true);
}

export const lineNotes = [
  notes,
  EditorView.decorations.compute([notes, "selection"], decorations),
  EditorView.theme({
    ".cm-line.line-error, &.cm-focused .cm-line.line-error": { background: "#fdecec" },
    ".cm-line.line-hint": { background: "#fff7e0" },
    ".note-holder": { padding: "0.15rem 0.75rem 0.3rem 0.4rem" },
    ".note": { padding: "0.2rem 0.6rem", borderLeft: "3px solid", background: "var(--wash)", font: "0.85rem/1.4 var(--bs-body-font-family)", whiteSpace: "normal" },
    ".note-error": { borderColor: "#b02a37" },
    ".note-hint": { borderColor: "#b07d00" },
  }),
];
