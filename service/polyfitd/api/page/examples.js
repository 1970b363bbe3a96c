// Each example gives its cells, and the controls that differ from their defaults.

import { postJson } from "./api.js";

async function generated(spec, written, signal) {
  const { x, y } = await postJson("v1/generate", spec, signal);
  return ["x\ty", ...x.map((value, row) => `${written(value)}\t${written(y[row])}`)].join("\n");
}

const SINE = { function: "sine", n: 10, endpoint: false, noise: 0.1, seed: 1 };
const DEGREE_TEN = {
  function: "polynomial",
  coefficients: [10, 0.3, -0.2, 0.1, 0.4, 0.05, -0.04, 0.03, -0.06, 0.012, 0.02],
  n: 1000,
  x_min: -2.5,
  x_max: 2.5,
  spacing: "random",
};
const STANDARDS = `Concentration (mg/L),Absorbance
1,0.121
2,0.212
3,0.331
4,0.405
5,0.512
6,0.574
7,0.668
8,0.716
9,0.793
10,0.829`;

export const EXAMPLES = {
  sine: {
    cells: (signal) => generated(SINE, (value) => value.toFixed(3), signal),
    controls: { auto: false, order: 3 },
  },
  descent: {
    cells: (signal) => generated(DEGREE_TEN, String, signal),
    controls: { auto: false, order: 10, method: "gradient_descent", bands: false },
  },
  calibration: {
    cells: () => STANDARDS,
    controls: { auto: false, order: 2, calibration: true, "given-y": "0.45" },
  },
};
