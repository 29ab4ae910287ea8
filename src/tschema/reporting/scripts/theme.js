// The theme follows the system's until the reader switches it. Each change is announced as a `themechange` event.

const THEME_KEY = "tschema-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function isDark() {
  const chosen = document.documentElement.dataset.theme;
  return chosen ? chosen === "dark" : systemIsDark.matches;
}

/** A mail client's preview may deny storage. The choice then lasts until the page is closed. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {}
}

withStorage((storage) => {
  if (storage.getItem(THEME_KEY)) document.documentElement.dataset.theme = storage.getItem(THEME_KEY);
});

document.getElementById("theme").addEventListener("click", () => {
  const theme = isDark() ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  withStorage((storage) => storage.setItem(THEME_KEY, theme));
  document.dispatchEvent(new Event("themechange"));
});
systemIsDark.addEventListener("change", () => document.dispatchEvent(new Event("themechange")));
