// The form of options: what it asks of the service, and how it keeps to pairs that the service takes.

import { byId, element } from "./dom.js";

const DESCENT_LOSSES = ["squared", "absolute"];
const SWITCHES = {
  bands: ["bands", "true"],
  "through-zero": ["intercept", "false"],
  calibration: ["calibration", "true"],
  diagnostics: ["diagnostics", "true"],
};
const MOST_GUESSED = 4; // each pair of columns may cost an upload
const WEIGHINGS = ["sigma", "weights"];

function splitOption(line) {
  const [name, ...value] = line.split("=");
  return [name.trim(), value.length ? value.join("=").trim() : "true"];
}

export const typedOptions = () => byId("others").value.split("\n").filter((line) => line.trim()).map(splitOption);

// A typed option wins over the control for the same thing.
export function chosenOptions() {
  const options = [["order", byId("auto").checked ? "auto" : byId("order").value]];
  for (const name of ["x", "y"]) if (byId(name).value) options.push([name, byId(name).value]);
  for (const name of ["loss", "method"]) if (byId(name).selectedIndex) options.push([name, byId(name).value]);
  if (byId("loss").value === "quantile") options.push(["quantile", byId("quantile").value]);
  if (byId("weighting").value) options.push(splitOption(byId("weighting").value));
  for (const [id, option] of Object.entries(SWITCHES)) if (byId(id).checked) options.push(option);
  const typed = typedOptions();
  return [...options.filter(([name]) => !typed.some(([other]) => other === name)), ...typed];
}

export function addTypedOptions(lines) {
  const added = lines.split("\n").map(splitOption);
  const kept = typedOptions().filter(([name]) => name === "na_values" || !new Map(added).has(name)); // markers add up
  byId("others").value = [...kept, ...added].map((option) => option.join("=")).join("\n");
  byId("more").open = true;
  byId("others").dispatchEvent(new Event("input", { bubbles: true }));
}

export function setControls(values) {
  byId("options").reset();
  byId("given-x").value = byId("given-y").value = "";
  for (const [id, value] of Object.entries(values)) byId(id)[typeof value === "boolean" ? "checked" : "value"] = value;
  reconcile();
}

export function showOrder(order) {
  byId("order").max = Math.max(byId("order").max, order);
  byId("order").value = byId("order-shown").textContent = order;
}

// Where two controls do not combine, the one just changed wins, and a note says what gave way.
export function reconcile(changed) {
  const [auto, loss, method] = ["auto", "loss", "method"].map(byId);
  const notes = [];
  if (changed === byId("order")) auto.checked = false;
  if (method.value === "gradient_descent" && !DESCENT_LOSSES.includes(loss.value)) {
    (changed === loss ? method : loss).selectedIndex = 0;
    notes.push(`Descent takes only least squares or absolute loss, so the ${changed === loss ? "method" : "loss"} was reset.`);
  }
  if (auto.checked && (loss.selectedIndex || method.selectedIndex)) {
    if (changed === auto) loss.selectedIndex = method.selectedIndex = 0;
    else auto.checked = false;
    const outcome = auto.checked ? "the loss and method were reset" : `it stays at ${byId("order").value}`;
    notes.push(`Only least squares in closed form can choose the order, so ${outcome}.`);
  }
  byId("adjusted").textContent = notes.join(" ");
  byId("quantile-field").hidden = loss.value !== "quantile";
  showOrder(byId("order").value);
}

let offered = "";

// `columns` are those of a refusal: {position, name}. The same columns again keep their choices.
export function offerColumns(columns) {
  if (offered === JSON.stringify(columns)) return;
  offered = JSON.stringify(columns);
  const choices = (prefix = "") =>
    columns.map(({ position, name }) => {
      const isUnique = name && columns.filter((other) => other.name === name).length === 1;
      const choice = element("option", "", isUnique ? name : `Column ${position}${name ? `: ${name}` : ""}`);
      choice.value = prefix + (isUnique ? name : position);
      return choice;
    });
  const canCountRows = columns.length && !columns.some(({ name }) => name.toLowerCase() === "row");
  byId("x").replaceChildren(...choices(), ...(canCountRows ? [new Option("Row number", "row")] : []));
  byId("y").replaceChildren(...choices());
  for (const role of WEIGHINGS) {
    byId(`${role}-columns`).replaceChildren(...choices(`${role}=`));
    byId(`${role}-columns`).hidden = columns.length < 3;
  }
  byId("x").value = byId("y").value = ""; // the service chooses first
}

export function showColumns(used) {
  for (const role of ["x", "y"]) byId(role).value = used[role];
  for (const role of WEIGHINGS) if (role in used) byId("weighting").value = `${role}=${used[role]}`;
}

// For a table that leaves the choice open: the pairs [x, y] among its first columns, the likeliest first.
export function openPairs() {
  if (byId("x").value && byId("y").value) return [];
  const first = [...byId("y").options].slice(0, MOST_GUESSED).map((choice) => choice.value);
  const candidates = (role) => (byId(role).value ? [byId(role).value] : first);
  const pairs = candidates("x").flatMap((x) => candidates("y").map((y) => [x, y]));
  return pairs.filter(([x, y]) => x !== y && (byId("y").value || first.indexOf(x) < first.indexOf(y)));
}
