const words = document.getElementById("words");
const kind = document.getElementById("kind");
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const normal = text => text.toLowerCase().replace(/\s+/g, " ");

// read gathers what can be searched in some elements. Counts and durations (.figure) cannot. Dates, line numbers
// and commits (.place) are kept apart, or a search for run 12 would find all of December.
function read(elements, places = "") {
  let text = "";
  for (const element of elements) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const { data, parentElement } = walker.currentNode;
      if (parentElement.closest(".figure, .hunk, .cut")) continue;
      if (parentElement.closest(".place")) places += " " + data;
      else text += " " + data;
    }
  }
  return { text: normal(text), places: normal(places) };
}

// term makes the test of one word or phrase. A number in it is whole, so that web1 is not web10 and 80 is not 8080.
// The start of a commit's id is the exception.
function term(word) {
  const isId = /^[0-9a-f]{7,}$/.test(word), isNumber = /^\d+$/.test(word);
  // Nor is 10:30 the end of 09:10:30.
  const before = /^\d\d:/.test(word) ? "(?:^|[^\\d:])" : /^\d/.test(word) ? "(?:^|\\D)" : "";
  const after = /\d$/.test(word) && !isId ? "(?!\\d)" : "";
  const pattern = new RegExp(before + word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + after);
  return (number, parts) => isNumber && Number(word) === number ||
    parts.some(part => pattern.test(part.text) || (isId || !isNumber) && pattern.test(part.places));
}

// parse makes the test of a whole query, or null if it is empty. Each term must be in one of the parts.
function parse(query) {
  const numbers = [], terms = [];
  // A phone's keyboard curls the quotes.
  for (const [, number, phrase, word] of normal(query).replace(/[“”]/g, '"').matchAll(/run ?#?(\d+)(?= |$)|"([^"]*)"?|(\S+)/g)) {
    if (number) numbers.push(Number(number));
    else if (word || phrase.trim()) terms.push(term(word || phrase.trim()));
  }
  if (numbers.length + terms.length === 0) return null;
  // Words that were copied from the page may speak of another run, as "rollback of run 5" does.
  const copied = numbers.length > 0 && terms.length > 0 ? term(normal(query).trim()) : () => false;
  return (number, ...parts) => copied(number, parts) ||
    (numbers.length === 0 || numbers.includes(number)) && terms.every(test => test(number, parts));
}

const kindsOf = element => element.dataset.kinds.split(" ");
const runs = all(".run").map(element => ({
  element,
  number: Number(element.id.slice("run-".length)),
  kinds: kindsOf(element),
  heading: read(all("summary, .list", element), element.dataset.ids),
  problem: read(all(".problem", element)),
  results: all("article", element).map(element => ({ element, kinds: kindsOf(element), ...read([element], element.dataset.ids) })),
}));
// One line stands for many quiet runs, and holds each one's number and time.
const quietLines = all(".calm").map(element => ({
  element,
  heading: read([element], element.dataset.ids + " success"),
  runs: element.dataset.runs.split(",").map(run => ({ number: parseInt(run), text: "", places: run.slice(run.indexOf(" ")) })),
}));
const listed = quietLines.reduce((sum, line) => sum + line.runs.length, runs.length);
const shortened = document.querySelector("#runs .notice, #runs .cut") !== null;
let filtering = false;

// show hides by a class that only the screen heeds, so that the page prints whole.
function show(element, shown, remark) {
  element.classList.toggle("unmatched", !shown);
  if (remark !== undefined) element.querySelector(".shown").textContent = remark;
}

// filterRun returns how many results it shows. What a run's heading says holds for each of them.
function filterRun(run, matches) {
  const isOfKind = item => !kind.value || item.kinds.includes(kind.value);
  let found = 0;
  for (const result of run.results) {
    const shown = isOfKind(result) && matches(run.number, run.heading, result);
    show(result.element, shown);
    if (shown) found++;
  }
  const own = ["", "failed"].includes(kind.value) ? [run.heading, run.problem] : [run.heading];
  run.shown = found > 0 || isOfKind(run) && matches(run.number, ...own);
  show(run.element, run.shown, found < run.results.length ? `${found} of ${count(run.results.length, "result")} shown` : "");
  return run.shown ? found : 0;
}

// filterQuiet returns how many of the line's runs match.
function filterQuiet(line, matches) {
  const found = kind.value ? [] : line.runs.filter(run => matches(run.number, line.heading, run));
  const remark = found.length === 1 ? `run ${found[0].number} matches` : `${found.length.toLocaleString("en")} of them match`;
  show(line.element, found.length > 0, found.length < line.runs.length ? remark : "");
  return found.length;
}

function filter() {
  const query = parse(words.value), matches = query || (() => true), wasFiltering = filtering;
  filtering = query !== null || kind.value !== "";
  let foundRuns = 0, foundResults = 0;
  for (const run of runs) {
    if (!wasFiltering) run.wasOpen = run.element.open;
    foundResults += filterRun(run, matches);
    run.element.open = filtering ? run.shown : run.wasOpen;
    if (run.shown) foundRuns++;
  }
  for (const line of quietLines) foundRuns += filterQuiet(line, matches);
  let status = `${foundRuns.toLocaleString("en")} of ${count(listed, "run")}, with ${count(foundResults, "result")}.`;
  if (foundRuns === 0) status = "Nothing matches.";
  if (shortened) status += " What the page leaves out was not searched.";
  document.getElementById("matches").textContent = filtering ? status : "";
  measure();
  // The first match must not be above the screen, where nobody would look for it.
  const section = document.getElementById("runs");
  if (filtering && section.getBoundingClientRect().top < 0) section.scrollIntoView();
}

// measure tells the style sheet how much of the screen's top the filter covers.
function measure() {
  document.getElementById("runs").style.setProperty("--covered", document.getElementById("filter").offsetHeight + "px");
}

function reset() {
  words.value = kind.value = "";
  filter();
}

// reveal shows the whole of the run that a link leads to.
function reveal(hash) {
  const run = runs.find(run => "#" + run.element.id === hash);
  if (!run) return;
  if (run.element.matches(".unmatched") || run.element.querySelector(".unmatched")) reset();
  run.element.open = true;
  run.element.scrollIntoView();
}

words.addEventListener("input", filter);
kind.addEventListener("change", filter);
for (const bar of all("svg a")) bar.addEventListener("click", () => reveal(bar.getAttribute("href")));
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("resize", measure);
document.addEventListener("keydown", event => {
  if (event.key === "/" && event.target !== words && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    words.focus();
  } else if (event.key === "Escape" && event.target === words) {
    reset();
  }
});
// A browser does not scroll to what it takes to be in view, even if the filter lies over it.
for (const run of runs) {
  run.element.addEventListener("focusin", ({ target }) => {
    if (target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest" });
  });
}
document.getElementById("filter").hidden = false;
measure();
reveal(location.hash);
