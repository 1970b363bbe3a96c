// Calls to the public API, and the same call as a curl line.
// A request is {data, options}: pasted text or a File, and a list of [name, value].

const ROOT = new URL("..", import.meta.url);
const PASTED = "cells.txt";
let key = "";

export function useKey(text) {
  key = text.trim();
}

export class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

async function post(path, body, headers, signal) {
  let response;
  try {
    if (key) headers.Authorization = `Bearer ${key}`;
    response = await fetch(new URL(path, ROOT), { method: "POST", body, headers, signal });
  } catch {
    const detail = "Check that the service is running, and that the key is right. If your file has changed, open it again.";
    throw new Refusal({ title: "The request could not be sent", detail });
  }
  if (response.ok) return response;
  if (response.headers.get("Content-Type") === "application/problem+json") throw new Refusal(await response.json());
  throw new Refusal({ title: "No answer", detail: `Something in front of the service replied ${response.status}.` });
}

export async function postJson(path, body, signal) {
  return (await post(path, JSON.stringify(body), { "Content-Type": "application/json" }, signal)).json();
}

// The options of the request itself win over `extras`.
export function postFit({ data, options }, extras, signal) {
  const form = new FormData();
  for (const [name, value] of options) form.append(name, value);
  for (const [name, value] of Object.entries(extras)) if (!form.has(name)) form.append(name, value);
  form.append("file", data instanceof File ? data : new File([data], PASTED));
  return post("v1/fit", form, {}, signal);
}

// Gives a function whose every call cancels the one before, so that a late reply never replaces a newer one.
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

const quoted = (text) => (/^[\w=.:/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const ESCAPES = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

export function curlLine({ data, options }) {
  const words = ["curl", quoted(new URL("v1/fit", ROOT).href)];
  if (key) words.push('-H "Authorization: Bearer $POLYFITD_API_KEY"');
  for (const [name, value] of options) {
    // -F gives a meaning to characters such as @, < and ;
    words.push(/^[\w.^/-]*$/.test(value) ? "-F" : "--form-string", quoted(`${name}=${value}`));
  }
  if (data instanceof File) {
    return [...words, "-F", quoted(`file=@"${data.name.replace(/["\\]/g, "\\$&")}"`)].join(" ");
  }
  const cells = quoted(data.replace(/[\\\n\r\t]/g, (character) => ESCAPES[character]));
  return ["printf %b", cells, "|", ...words, "-F", quoted(`file=@-;filename=${PASTED}`)].join(" ");
}
