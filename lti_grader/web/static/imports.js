// The class is listed once, and copied into a row's menu when that is used: a large class
// would otherwise put a million options on the page.
const classList = document.getElementById("class-list");

function fill({ target }) {
  if (target.matches("[data-who]") && !target.querySelector("optgroup")) {
    target.append(classList.content.cloneNode(true));
  }
}

document.addEventListener("pointerdown", fill);
document.addEventListener("focusin", fill);

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-partner]")) {
    const partner = target.parentElement.querySelector("[data-who]").cloneNode(true);
    partner.classList.add("mt-1");
    target.before(partner);
    partner.focus();
  }
});

// A row that is left alone says what the answer for its whole table does with it.
document.addEventListener("change", ({ target }) => {
  if (target.matches("input")) {
    for (const option of document.querySelectorAll("[data-follows]")) {
      const { follows, added, leftOut } = option.dataset;
      option.text = document.getElementById(follows)?.checked ? added : leftOut;
    }
  }
});
