// Shows the one page that the address points into. An address is `#ANCHOR`, or `#ANCHOR/DETAIL`.
// Each change is announced as a `pagechange` event, whose detail holds the page, the target and the DETAIL.

const reportTitle = document.title;

/** Builds the elements that a large report holds back as text. That text is the report's own markup. */
function buildDeferred(holders) {
  for (const holder of holders) holder.outerHTML = holder.textContent;
}

/** The element with an id, built if need be. */
function elementNamed(anchor) {
  if (anchor && !document.getElementById(anchor)) {
    const holders = [...document.querySelectorAll("noscript")];
    buildDeferred(holders.filter((holder) => holder.textContent.includes(` id="${anchor}"`)));
  }
  const named = document.getElementById(anchor);
  if (named?.matches(".page")) buildDeferred(named.querySelectorAll(":scope > noscript"));
  return named;
}

function followAddress(event) {
  const [anchor, detail = ""] = location.hash.slice(1).split("/");
  const previous = document.querySelector(".page.current");
  const named = elementNamed(anchor);
  if (named?.matches("main") && previous) return;
  const target = named?.closest(".page") ? named : document.getElementById("overview");
  const page = target.closest(".page");

  previous?.classList.remove("current");
  page.classList.add("current");
  document.querySelector(".marked")?.classList.remove("marked");
  document.title = page.id === "overview" ? reportTitle : `${page.querySelector("h1").textContent} · ${reportTitle}`;
  document.dispatchEvent(new CustomEvent("pagechange", { detail: { page, target, detail } }));

  if (target === page) {
    scrollTo(0, 0);
  } else {
    target.closest("details")?.setAttribute("open", "");
    target.classList.toggle("marked", !target.matches("h2"));
    target.scrollIntoView({ block: "center" });
  }
  // Focus that was left on a hidden page would send the next Tab back to the top of the document.
  if (event && page !== previous && !document.activeElement.closest("#sidebar")) {
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
  }
}

addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => buildDeferred(document.querySelectorAll("noscript")));
addEventListener("toggle", (event) => buildDeferred(event.target.querySelectorAll("noscript")), { capture: true });
// Once the other scripts are listening.
queueMicrotask(followAddress);
