// Runs before the body is read, so that the browser never lays out the pages that are not shown.
document.documentElement.classList.add("with-script");
