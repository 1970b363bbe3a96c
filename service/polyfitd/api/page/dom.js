// Text enters the page only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// The service's messages put the names of options between backticks.
const message = (text) => text.split(/`([\w.]+(?:[:=][^`]*)?)`/).map((part, i) => (i % 2 ? element("code", "", part) : part));

export const warning = (notice) => element("p", "warning", ...message(notice.message));

export function refusal(error) {
  const { title, detail } = error.problem ?? { title: "The reply could not be read", detail: error.message };
  return [element("b", "", title), ...message(detail)];
}
