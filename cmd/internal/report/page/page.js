"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// The style sheet unfolds everything for print, but only in browsers that know ::details-content.
let folded = [];
addEventListener("beforeprint", () => {
  folded.push(...all("details:not([open])"));
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
  folded = [];
});
