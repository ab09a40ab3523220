// Marking by hand: a click on a line comments on it, and keys save and move on. The page works without this.

const review = document.querySelector("[data-review]");
const form = review.closest("form");
for (const help of review.querySelectorAll("[data-with-script]")) help.hidden = false;

function commentOn(file, line) {
  const number = line.querySelector("[data-number]").dataset.number;
  const name = `line-${file.dataset.file}-${number}`;
  if (!form.elements[name]) {
    const note = review.querySelector("[data-line-comment]").content.cloneNode(true);
    const box = note.querySelector("textarea");
    box.name = name;
    box.setAttribute("aria-label", box.getAttribute("aria-label").replace("LINE", number));
    line.after(note);
  }
  form.elements[name].focus();
}

for (const file of review.querySelectorAll("[data-file]")) {
  file.dataset.commentable = "";
  file.addEventListener("click", (event) => {
    const line = event.target.closest(".line");
    // Dragging over code to copy it ends in a click too.
    if (line && getSelection().type !== "Range") commentOn(file, line);
  });
}

function direction(event) {
  const withControl = event.ctrlKey || event.metaKey;
  if (withControl && event.key === "Enter") return event.shiftKey ? "previous" : "next";
  const writing = event.target.matches("textarea, select, input[type=text]:not([inputmode=decimal])");
  return writing || withControl || event.altKey ? null : { n: "next", p: "previous" }[event.key?.toLowerCase()];
}

review.addEventListener("keydown", (event) => {
  const way = direction(event);
  if (!way || event.repeat) return;
  event.preventDefault();
  form.requestSubmit(form.querySelector(`button[value=${way}]`));
});

(review.querySelector("[aria-invalid]") ?? form.elements.points_0).focus({ preventScroll: true });
