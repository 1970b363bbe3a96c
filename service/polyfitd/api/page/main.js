// Joins the data, the controls and the answer: any change asks the service again.

import { readOff, showAnswer } from "./answer.js";
import { curlLine, latestOnly, postFit, useKey } from "./api.js";
import * as controls from "./controls.js";
import { byId, refusal, warning } from "./dom.js";
import { EXAMPLES } from "./examples.js";

const PAUSE_MS = 120; // lets typing and sliding settle
const nextSignal = latestOnly();
let file = null; // in place of the pasted cells
let example = null; // one whose cells have yet to arrive
let isExample = false; // whether the cells are an example's, untouched
let areColumnsKnown = false;
let shown = null; // {request, fit}
let drawnWidth = 0;

// A little more than there is room for, which brings the picture's text down to the size of the page's small print.
const pictureWidth = () => Math.min(2200, Math.max(480, Math.round(1.25 * byId("view").clientWidth)));

// /v1/fit refuses y=*, and the refusal lists the table's columns.
async function listColumns(data, signal) {
  const options = controls.typedOptions().filter(([name]) => !["x", "y"].includes(name));
  const problem = await postFit({ data, options }, { y: "*" }, signal).catch((error) => error.problem);
  signal.throwIfAborted();
  areColumnsKnown = Boolean(problem?.columns);
  if (areColumnsKnown) controls.offerColumns(problem.columns);
}

// Gives {request, fit}, or {error} for a table that cannot be read with these columns.
async function tryFit(data, signal, options = controls.chosenOptions()) {
  signal.throwIfAborted();
  const request = { data, options };
  try {
    return { request, fit: await (await postFit(request, { residuals: false }, signal)).json() };
  } catch (error) {
    if (error.problem?.code === "too_few_points" && new Map(options).get("order") === "auto") {
      const line = await tryFit(data, signal, options.map(([name, value]) => [name, name === "order" ? "1" : value]));
      line.fit?.warnings.unshift({ message: "There are too few points to choose an order, so this is a straight line." });
      return line;
    }
    if (error.problem?.code !== "unreadable_table") throw error;
    return { error };
  }
}

// Where the service will not choose the columns, takes the first pair that it can read, and says what was passed over.
async function fitData(data, signal) {
  if (!areColumnsKnown) await listColumns(data, signal);
  const result = await tryFit(data, signal);
  if (!result.error) return result;
  const pairs = result.error.problem.columns ? controls.openPairs() : [];
  let firstError;
  for (const [x, y] of pairs) {
    signal.throwIfAborted();
    controls.showColumns({ x, y });
    const guess = await tryFit(data, signal);
    if (guess.error) firstError ??= guess.error;
    else return { ...guess, passedOver: firstError?.message };
  }
  signal.throwIfAborted();
  if (firstError) controls.showColumns({ x: pairs[0][0], y: pairs[0][1] });
  throw firstError ?? result.error;
}

async function update() {
  const signal = nextSignal();
  document.body.ariaBusy = "true";
  const outcome = {};
  try {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    signal.throwIfAborted();
    if (example) {
      const cells = await example.cells(signal);
      signal.throwIfAborted();
      [byId("cells").value, example] = [cells, null];
    }
    const data = file ?? byId("cells").value;
    if (file || /^\[|\n/.test(data.trim())) { // one line is no table yet, unless it is JSON
      outcome.result = await fitData(data, signal);
      drawnWidth = pictureWidth();
      outcome.picture = await (await postFit(outcome.result.request, { format: "svg", width: drawnWidth }, signal)).blob();
    } else {
      controls.offerColumns([]);
    }
  } catch (error) {
    outcome.error = error;
  }
  if (signal.aborted) return;
  show(outcome);
  document.body.ariaBusy = "false";
}

function show({ result, picture, error }) {
  shown = result;
  const needsKey = error?.problem?.code === "unauthorized";
  byId("refusal").replaceChildren(...(error ? refusal(error) : []));
  if (needsKey) {
    byId("refusal").replaceChildren(byId("key").value ? "That API key is wrong." : "Enter the API key to start.");
    byId("key-form").hidden = false;
    byId("key").focus();
  } else if (result) {
    byId("key-form").hidden = true;
  }
  if (error?.problem?.code === "unreadable_table") byId("more").open = true; // most of their fixes are options
  byId("warnings").replaceChildren(...(result?.fit.warnings ?? []).map(warning));
  byId("passed-over").hidden = !result?.passedOver;
  byId("passed-over-why").textContent = result?.passedOver ?? "";
  byId("empty").hidden = Boolean(result || error);
  byId("answer").hidden = !result;
  byId("picture").hidden = !picture;
  byId("copied").hidden = true;
  byId("taken").textContent = "";
  if (picture) {
    URL.revokeObjectURL(byId("picture").src);
    byId("picture").src = URL.createObjectURL(picture);
    byId("picture").alt = `The points, their polynomial of order ${result.fit.order}, and the residuals`;
  }
  if (result) {
    controls.showOrder(result.fit.order);
    controls.showColumns(result.fit.columns);
    showAnswer(result.fit);
    byId("copy-formula").disabled = !result.fit.formula;
    byId("given-x").placeholder = result.fit.time_unit ? result.fit.origin.slice(0, 10) : "";
  }
  for (const letter of "xy") answerQuestion(letter);
}

function answerQuestion(letter) {
  readOff(letter, shown?.fit.model, Number(new Map(shown?.request.options).get("confidence") ?? 0.95));
}

// New data starts from the default controls: those of the last data would seldom suit it.
function start(source) {
  [file, example, isExample, areColumnsKnown] = [source.file, source.example, Boolean(source.example), false];
  byId("cells").value = source.cells ?? "";
  byId("cells").hidden = Boolean(file);
  byId("file-name").hidden = !file;
  byId("file-name").textContent = file?.name ?? "";
  controls.offerColumns([]);
  controls.setControls(example?.controls ?? {});
  update();
}

async function copy(text) {
  Object.assign(byId("copied"), { value: text, hidden: false });
  try {
    await navigator.clipboard.writeText(text);
    byId("taken").textContent = "Copied.";
  } catch {
    byId("copied").select(); // over plain HTTP, browsers keep the clipboard from scripts
    byId("taken").textContent = document.execCommand("copy") ? "Copied." : "Copy the selected text.";
  }
}

function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function download(format) {
  try {
    save(await (await postFit(shown.request, { format })).blob(), `fit.${format}`);
  } catch (error) {
    byId("taken").textContent = error.message;
  }
}

const on = (id, type, listener) => byId(id).addEventListener(type, listener);

on("cells", "input", () => {
  [example, isExample, areColumnsKnown] = [null, false, false];
  update();
});
on("options", "input", ({ target }) => {
  if (target.id === "others") areColumnsKnown = false; // `sheet` or `header` changes them
  controls.reconcile(target);
  update();
});
on("options", "submit", (event) => event.preventDefault());
on("key-form", "submit", (event) => {
  event.preventDefault();
  useKey(byId("key").value);
  update();
});
on("open", "click", () => byId("file").click());
on("file", "change", ({ target }) => {
  if (target.files.length) start({ file: target.files[0] });
  target.value = ""; // so that the same file can be opened again
});
on("clear", "click", () => {
  start({});
  byId("cells").focus();
});
for (const letter of "xy") on(`given-${letter}`, "input", () => answerQuestion(letter));
on("copy-formula", "click", () => copy(shown.fit.formula));
on("copy-curl", "click", () => copy(curlLine(shown.request)));
on("save-model", "click", () => save(new Blob([JSON.stringify(shown.fit.model)]), "model.json"));

document.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.example) start({ example: EXAMPLES[dataset.example] });
  if (dataset.option) controls.addTypedOptions(dataset.option);
  if (dataset.format) download(dataset.format);
});
// A pasted table replaces the data, unless it goes into a field or among the user's own cells.
document.addEventListener("paste", (event) => {
  const cells = event.clipboardData.getData("text/plain");
  const [pastedFile] = event.clipboardData.files;
  const box = byId("cells");
  const isAllSelected = box.selectionEnd - box.selectionStart === box.value.length;
  const replacesAll = event.target === box && (isAllSelected || (isExample && cells.trim().includes("\n")));
  if (event.target.matches("textarea, input:not([type=range], [type=checkbox])") && !replacesAll) return;
  if (!cells && !pastedFile) return;
  event.preventDefault();
  start(cells ? { cells } : { file: pastedFile });
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") start({ file: event.dataTransfer.files[0] });
  });
}
window.addEventListener("resize", () => {
  if (shown && Math.abs(pictureWidth() / drawnWidth - 1) > 0.2) update();
});

start({ example: EXAMPLES.sine });
