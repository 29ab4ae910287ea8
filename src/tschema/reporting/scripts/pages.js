// Shows the one page that the address points into. An address is `#ANCHOR`, or `#ANCHOR/DETAIL`.
// Each change is announced as a `pagechange` event, whose detail holds the page, the target and the DETAIL.

const reportTitle = document.title;

function followAddress(event) {
  const [anchor, detail = ""] = location.hash.slice(1).split("/");
  const previous = document.querySelector(".page.current");
  const named = document.getElementById(anchor);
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
// Once the other scripts are listening.
queueMicrotask(followAddress);
