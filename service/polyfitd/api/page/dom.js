// Text enters the page only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Advice such as header=true, which the service writes as it would go in a URL.
const ADVICE = /\b((?:date_format|decimal|delimiter|header|markers|max_rows|na_values|origin|skip_rows)=(?:\S*[^\s.,;:)`]|[.,]))/;
const NAME = /`([\w.]+(?:[:=][^`]*)?)`/;

function adviceButton(advice) {
  const option = new URLSearchParams(`_=${advice.replaceAll("&", "%0A").replaceAll("+", "%2B")}`).get("_");
  const button = element("button", "advice", option);
  Object.assign(button, { type: "button", title: "Use this option" }).dataset.option = option;
  return button;
}

const marked = (text, pattern, mark) => text.split(pattern).map((part, index) => (index % 2 ? mark(part) : part));

const message = (text) =>
  marked(text, NAME, (name) => element("code", "", name)).flatMap((part) =>
    typeof part === "string" ? marked(part, ADVICE, adviceButton) : part,
  );

export const warning = (notice) => element("p", "warning", ...message(notice.message));

export function refusal(error) {
  const { title, detail } = error.problem ?? { title: "The reply could not be read", detail: error.message };
  return [element("b", "", title), ...message(detail)];
}
