// Finds tables and columns by name, for the box in the bar and the one in the explorer.

const RESULT_LIMIT = 40;
let searchIndex;

function buildSearchIndex() {
  return schema.tables.flatMap((table) => {
    const name = table.name.toLowerCase();
    const columns = table.columns.map(([column], position) => {
      const own = column.toLowerCase();
      return { table, position, own, whole: `${name}.${own}` };
    });
    return [{ table, position: null, own: name, whole: name }, ...columns];
  });
}

/** Lower is better, and -1 is no match. Every word must be somewhere, and a column must match by its own name. */
function searchRank(entry, words) {
  if (!words.every((word) => entry.whole.includes(word))) return -1;
  const word = words.findLast((candidate) => entry.own.includes(candidate));
  if (word === undefined) return -1;
  const closeness = entry.own === word ? 0 : entry.own.startsWith(word) ? 1 : 2;
  if (entry.position === null) return closeness;
  return closeness + 3;
}

/** Tables before columns, the closest first. */
function findNames(query) {
  const words = query.toLowerCase().split(/[\s.]+/).filter(Boolean);
  const ranks = [[], [], [], [], [], []];
  for (const entry of (searchIndex ??= buildSearchIndex())) ranks[searchRank(entry, words)]?.push(entry);
  return ranks.flat();
}

function searchResult({ table, position }) {
  const quiet = (text) => element("span", { className: "quiet" }, text);
  const [column, type] = table.columns[position] ?? [];
  const name = column === undefined ? [table.name] : [quiet(`${table.name}.`), column];
  return element("li", { role: "option" }, element("code", {}, ...name), quiet(type ?? schema.domains[table.domain].name));
}

/** Makes a combobox of the input and the list inside `box`. `choose` gets the entry that is picked. */
function attachSearch(box, choose) {
  const input = box.querySelector("input");
  const list = box.querySelector("ul");
  let shown = [];
  let active = 0;

  function setOpen(open) {
    list.hidden = !open;
    input.setAttribute("aria-expanded", open);
  }

  function activate(position) {
    if (!shown.length) return input.removeAttribute("aria-activedescendant");
    list.children[active]?.removeAttribute("aria-selected");
    active = (position + shown.length) % shown.length;
    const option = list.children[active];
    option.id = `${list.id}-${active}`;
    option.setAttribute("aria-selected", "true");
    option.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", option.id);
  }

  function refresh() {
    const found = findNames(input.value);
    shown = found.slice(0, RESULT_LIMIT);
    list.replaceChildren(...shown.map(searchResult));
    const remark = found.length ? `${found.length - shown.length} more: add a word to narrow it` : "Nothing has such a name";
    if (!found.length || found.length > shown.length) list.append(element("li", { className: "quiet" }, remark));
    setOpen(input.value.trim() !== "");
    activate(0);
  }

  function pick(position) {
    if (list.hidden || !shown[position]) return;
    input.value = "";
    input.blur();
    choose(shown[position]);
  }

  const keys = {
    ArrowDown: () => activate(active + 1),
    ArrowUp: () => activate(active - 1),
    Enter: () => pick(active),
    Escape: () => input.blur(),
  };
  input.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.isComposing) return;
    event.preventDefault();
    keys[event.key]();
  });
  input.addEventListener("input", refresh);
  input.addEventListener("focus", refresh);
  input.addEventListener("blur", () => setOpen(false));
  // The input keeps the focus, or the list would close before the click lands.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", (event) => pick([...list.children].indexOf(event.target.closest("li"))));
}

attachSearch(document.getElementById("search"), ({ table, position }) => {
  const page = elementNamed(table.anchor);
  location.hash = (page.querySelectorAll(".columns tbody tr")[position] ?? page).id;
});

addEventListener("keydown", (event) => {
  const slash = event.key === "/" && !event.target.matches("input[type=search], select");
  if (slash || (event.key === "k" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    document.querySelector("#search input").select();
  }
});
