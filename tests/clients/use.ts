import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

declare const process: { argv: string[] };
type Schemas = components["schemas"];

const client = createClient<paths>({ baseUrl: process.argv[2] });
const points = { x: [0, 1, 2, 3, 4, 5], y: [1, 6, 17, 34, 57, null] };
const days = { x: ["2024-01-01T00:00:00.123456Z", "2024-01-02T00:00:00.123456Z"], y: [1 / 3, 4 / 3] };

function check(holds: boolean, what: string) {
  if (!holds) throw new Error(`Wrong: ${what}`);
}

async function fit(body: Schemas["FitRequest"]): Promise<Schemas["FitReply"]> {
  const { data, error } = await client.POST("/v1/fit", { body });
  if (error) throw new Error(error.detail);
  return data;
}

async function gives(model: Schemas["Model"], x: Schemas["Position"], y: number) {
  const { data } = await client.POST("/v1/evaluate", { body: { model, x: [x] } });
  check(Math.abs(data!.y[0] - y) < 1e-9, `the value at ${x}`);
}

const parabola = await fit({ order: "auto", points });
check(parabola.order === 2 && parabola.residuals![5] === null, "the parabola");
await gives(parabola.model, 10, 321);

// Its checksum refuses a summary that has lost a digit.
const { data } = await client.POST("/v1/summary", { body: { order: 1, points: days } });
const line = await fit({ order: 1, summaries: [data!.summary] });
check(line.uncertainty === null, "the line's uncertainty");
await gives(line.model, "2024-01-04T00:00:00.123456Z", 10 / 3);

await gives((await fit({ order: 2, points, fixed: { 2: 3 }, through: [[0, 1]] })).model, 10, 321);

const { error } = await client.POST("/v1/fit", { body: { order: 9, points } });
check(error?.code === "too_few_points", "the refusal");
