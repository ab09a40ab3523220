// The row of files above the editor, and the form that names one.

const NAME = /^[^\\/:*?"<>|.\s][^\\:*?"<>|]*$/;

/** As editors save text: UTF-8 or UTF-16 with its mark, or else Windows' Western encoding. */
async function textOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

/** Wires the controls, and returns the function that redraws the row. */
export function manageFiles({ part, editor, words, limits, onChange, complain }) {
  const form = part("naming");
  const field = form.elements.filename;
  let takeName;

  function draw() {
    const buttons = editor.names.map((name) => {
      const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
      button.ariaPressed = String(name === editor.current);
      button.addEventListener("click", () => {
        editor.show(name);
        draw();
        editor.focus();
      });
      return button;
    });
    part("files").replaceChildren(...buttons);
    part("remove").disabled = buttons.length < 2;
    part("add").disabled = buttons.length >= limits.files;
  }

  function changed() {
    form.hidden = part("removing").hidden = true;
    draw();
    onChange();
    editor.focus();
  }

  function askName(suggestion, action) {
    takeName = action;
    form.hidden = false;
    field.value = field.defaultValue = suggestion;
    field.setCustomValidity("");
    field.select();
    field.focus();
  }

  part("add").addEventListener("click", () => askName("", (name) => editor.put(name, "")));
  part("rename").addEventListener("click", () => askName(editor.current, (name) => editor.rename(name)));
  field.addEventListener("input", () => field.setCustomValidity(""));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = field.value.trim();
    const name = typed.includes(".") ? typed : typed + (editor.names[0].match(/\.\w+$/)?.[0] ?? "");
    const isTaken = name !== field.defaultValue && editor.names.includes(name);
    const isPlain = name.split("/").every((piece) => NAME.test(piece));
    field.setCustomValidity(isTaken ? words.nameTaken : isPlain ? "" : words.badName);
    if (!form.reportValidity()) return;
    takeName(name);
    changed();
  });

  part("remove").addEventListener("click", () => {
    part("removed-name").textContent = editor.current;
    part("removing").hidden = false;
    part("removing").querySelector("[data-cancel]").focus();
  });
  part("remove-now").addEventListener("click", () => {
    editor.show(part("removed-name").textContent);
    editor.remove();
    changed();
  });

  for (const question of [form, part("removing")]) {
    const cancel = () => {
      question.hidden = true;
      editor.focus();
    };
    question.querySelector("[data-cancel]").addEventListener("click", cancel);
    question.addEventListener("keydown", (event) => event.key === "Escape" && cancel());
  }

  part("open").addEventListener("click", () => part("chooser").click());
  part("chooser").addEventListener("change", async ({ target }) => {
    for (const file of [...target.files]) {
      const text = file.size <= limits.bytes && !file.name.endsWith(".ipynb") ? await textOf(file) : null;
      if (text === null || text.includes("\0")) complain(words.cannotOpen.replace("{name}", () => file.name));
      else editor.put(file.name, text);
    }
    target.value = "";
    changed();
  });

  part("download").addEventListener("click", () => {
    const { name, text } = editor.files.find((file) => file.name === editor.current);
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 10_000);
  });

  return draw;
}
