// The schema as data, and the helpers that the other scripts share.

const schema = JSON.parse(document.getElementById("data").textContent);

/** A new element. Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function clamp(value, least, most) {
  return Math.min(most, Math.max(least, value));
}
