// Lights up a box's lines, and the boxes that they lead to, while it has the pointer or the focus.

function lightNeighbours(event) {
  const svg = event.target.closest(".diagram svg");
  if (!svg) return;
  for (const lit of svg.querySelectorAll(".lit")) lit.classList.remove("lit");
  const box = event.target.closest(".box");
  if (!box || event.type.endsWith("out")) return;
  for (const line of svg.querySelectorAll(`[data-ends~="${box.dataset.box}"]`)) {
    line.classList.add("lit");
    for (const end of line.dataset.ends.split(" ")) svg.querySelector(`[data-box="${end}"]`).classList.add("lit");
  }
}

for (const type of ["pointerover", "pointerout", "focusin", "focusout"]) {
  document.querySelector("main").addEventListener(type, lightNeighbours);
}
