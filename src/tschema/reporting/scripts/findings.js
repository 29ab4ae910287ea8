// Filters the findings by severity and by rule.

const findingFilters = document.querySelector("#findings .filters");

function filterFindings() {
  const chosen = new FormData(findingFilters);
  let shown = 0;
  let total = 0;
  for (const group of document.querySelectorAll("#findings .rule")) {
    const { rule, severity } = group.dataset;
    const count = Number(group.dataset.count);
    group.hidden = !chosen.getAll("severity").includes(severity) || ![rule, ""].includes(chosen.get("rule"));
    shown += group.hidden ? 0 : count;
    total += count;
  }
  findingFilters.querySelector("output").value = shown < total ? `${shown.toLocaleString("en")} of ${counted(total, "finding")}` : "";
}

findingFilters?.addEventListener("change", filterFindings);

// A link to a finding wins over a filter that hides it.
document.addEventListener("pagechange", ({ detail: { target } }) => {
  if (target.closest(".rule[hidden]")) {
    findingFilters.reset();
    filterFindings();
  }
});
