// A fit as an equation, a table and statistics, and the values that are read off it.

import { latestOnly, postJson } from "./api.js";
import { byId, element, refusal, warning } from "./dom.js";

const TRANSFORMS = { log: "ln(_)", log10: "log₁₀(_)", reciprocal: "(1/_)", sqrt: "(√_)" };
const raised = (text) => String(text).replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]).replace("-", "⁻");
const transformed = (letter, transform) => (TRANSFORMS[transform?.[letter]] ?? "_").replace("_", letter);

function written(value, digits = 6) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "string") return value.replace("T", " ").replace("Z", " UTC");
  const rounded = Number(value.toPrecision(digits));
  const isPlain = !rounded || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 10 ** Math.max(digits, 6));
  return (isPlain ? String(rounded) : rounded.toExponential().replace("e+", "e")).replaceAll("-", "−");
}

// Enough that rounding moves the curve by under a two-thousandth of its height, however much the terms cancel.
function digitsNeeded({ coefficients, origin, time_unit, model }) {
  const reach = Math.max(...model.domain.map((end) => Math.abs(time_unit ? end : end - origin)));
  const terms = coefficients.reduce((sum, value, power) => sum + Math.abs(value) * reach ** power, 0);
  const height = Math.hypot(...model.chebyshev_coefficients.slice(1));
  return height ? Math.min(17, Math.max(6, 4 + Math.ceil(Math.log10(terms / height)) || 17)) : 6;
}

function showEquation(fit) {
  const { coefficients, origin, time_unit, model } = fit;
  const x = transformed("x", model.transform);
  const letter = origin || x !== "x" ? "t" : "x";
  const shifted = origin ? `${x} ${origin < 0 ? "+" : "−"} ${Math.abs(origin)}` : x;
  const meaning = time_unit ? `${time_unit}s since ${written(origin)}` : shifted;
  const term = (power) => (power ? letter + (power > 1 ? raised(power) : "") : "");
  const digits = digitsNeeded(fit);
  const terms = [...coefficients.entries()].filter(([, value]) => value).map(([power, value], place) => {
    const sign = place ? (value < 0 ? "− " : "+ ") : value < 0 ? "−" : "";
    return `${sign}${written(Math.abs(value), digits)} ${term(power)}`.trim();
  });
  const parts = [`${transformed("y", model.transform)} =`, ...(terms.length ? terms : ["0"])];
  byId("equation").replaceChildren(...parts.map((part) => element("span", "", `${part} `)));
  byId("variable").textContent = letter === "t" ? `t = ${meaning}` : "";
  byId("coefficients").replaceChildren(
    ...coefficients.map((value, power) => {
      const cells = [written(value, digits), written(fit.uncertainty?.standard_errors[power], 3)];
      return element("tr", "", element("th", "", term(power) || "constant"), ...cells.map((cell) => element("td", "", cell)));
    }),
  );
}

function showStatistics({ statistics, solver, calibration }) {
  const shown = {
    Points: statistics.n.toLocaleString("en"),
    "R²": statistics.r_squared,
    "Adjusted R²": statistics.adjusted_r_squared,
    RMSE: statistics.rmse,
    "Residual SD": statistics.residual_sd,
    "Worst error": statistics.max_error,
    "Reduced χ²": statistics.reduced_chi_squared,
    Epochs: solver.history && solver.iterations.toLocaleString("en"),
    Converged: solver.history && (solver.converged ? "Yes" : "No"),
    "RSE, %": calibration?.rse_percent,
    "Detection limit": calibration?.limits?.detection,
  };
  const tiles = Object.entries(shown).filter(([, value]) => value !== null && value !== undefined);
  byId("statistics").replaceChildren(
    ...tiles.map(([name, value]) =>
      element("div", "", element("dt", "", name), element("dd", "", written(value, name.includes("R²") ? 6 : 3))),
    ),
  );
}

export function showAnswer(fit) {
  showEquation(fit);
  showStatistics(fit);
}

function found(letter, value, low, high, interval) {
  // Far from 0, as with Unix times, six digits would not tell the value from its limits.
  const apart = Math.ceil(Math.log10(Math.abs(value / (high - low)))) + 3;
  const digits = Number.isFinite(apart) ? Math.min(15, Math.max(6, apart)) : 6;
  const isCoarse = Date.parse(high) - Date.parse(low) > 60_000; // then parts of a second are noise
  const text = (each) => written(isCoarse && typeof each === "string" ? each.replace(/\.\d+/, "") : each, digits);
  const end = (limit) => element("span", "", limit === null ? "no limit" : text(limit));
  const range = (low ?? high ?? null) === null ? [] : [`${interval}: `, end(low), " to ", end(high)];
  return element("p", "found", element("b", "", `${letter} = ${text(value)}`), element("span", "hint", ...range));
}

// By the letter that is typed in.
const QUESTIONS = {
  y: {
    output: "found-x",
    nextSignal: latestOnly(),
    ask: (body, signal) => postJson("v1/invert", body, signal),
    lines: ({ solutions }, level) => solutions[0].map(({ x, low, high }) => found("x", x, low, high, `${level} interval`)),
  },
  x: {
    output: "found-y",
    nextSignal: latestOnly(),
    ask: (body, signal) => postJson("v1/evaluate", { ...body, bands: true }, signal),
    lines: (reply, level) => [
      found("y", reply.y[0], reply.confidence_low?.[0], reply.confidence_high?.[0], `${level} interval of the curve`),
    ],
  },
};

export async function readOff(letter, model, confidence) {
  const { output, nextSignal, ask, lines } = QUESTIONS[letter];
  const signal = nextSignal();
  const text = byId(`given-${letter}`).value.trim().replaceAll("−", "-");
  let shown = [];
  if (model && !/^[-+.]*$/.test(text)) {
    try {
      const reply = await ask({ model, confidence, [letter]: [Number.isFinite(Number(text)) ? Number(text) : text] }, signal);
      shown = [...lines(reply, `${written(100 * confidence)}%`), ...reply.warnings.map(warning)];
    } catch (error) {
      shown = [element("p", "refusal", ...refusal(error))];
    }
  }
  if (!signal.aborted) byId(output).replaceChildren(...shown);
}
