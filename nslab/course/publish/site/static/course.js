// Keep the current page in view in the sidebar, without moving the page itself.
addEventListener("DOMContentLoaded", () => {
  const sidebar = document.querySelector(".sidebar-scroll");
  const current = sidebar?.querySelector(".current-page > a");
  if (!current) return;
  const offset = current.getBoundingClientRect().top - sidebar.getBoundingClientRect().top;
  sidebar.scrollTo({ top: offset - sidebar.clientHeight / 2, behavior: "instant" });
});

// The theme opens its menus with labels, which the keyboard cannot reach.
addEventListener("DOMContentLoaded", () => {
  for (const label of document.querySelectorAll(".sidebar-tree label, label.nav-overlay-icon, label.toc-overlay-icon")) {
    const title = label.parentElement.querySelector(":scope > a")?.textContent;
    const menu = label.htmlFor === "__toc" ? "this page's contents" : "the course's contents";
    label.setAttribute("aria-label", `Fold or unfold ${label.closest(".sidebar-tree") ? title : menu}`);
    label.setAttribute("role", "button");
    label.tabIndex = 0;
    label.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      label.click();
    });
  }
  for (const caption of document.querySelectorAll(".caption[role=heading]")) caption.ariaLevel = "2";
});

// A phone draws no scroll bar, so half of a picture could go unseen. And not every browser's keyboard can reach what scrolls.
function markWhatScrolls() {
  const isWide = (box) => box.scrollWidth > box.clientWidth + 1;
  const boxes = [...document.querySelectorAll("article :is(pre, .cell_output, .output, .showpiece, .table-wrapper, div.math)")];
  const wide = new Set(boxes.filter(isWide));
  for (const box of boxes) {
    if (wide.has(box)) box.tabIndex = 0;
    else box.removeAttribute("tabindex");
  }
  for (const output of document.querySelectorAll(".cell_output, .showpiece")) {
    const isCut = [output, ...output.querySelectorAll(".output")].some((box) => wide.has(box));
    if (!output.nextElementSibling?.matches(".sideways")) {
      output.insertAdjacentHTML("afterend", '<p class="sideways" aria-hidden="true">Scroll sideways for the rest →</p>');
    }
    output.nextElementSibling.hidden = !isCut;
  }
}

let pendingMark;
function markSoon() {
  cancelAnimationFrame(pendingMark);
  pendingMark = requestAnimationFrame(markWhatScrolls);
}
for (const event of ["load", "resize"]) addEventListener(event, markSoon);
for (const event of ["load", "toggle", "click", "input"]) document.addEventListener(event, markSoon, { capture: true });
