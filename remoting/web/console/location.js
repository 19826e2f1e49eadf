// All that a visitor has chosen is in the URL, as #/view?name=value, so that links,
// reload and Back work under any prefix.

export const PAGE_SIZE = 50;

export function here() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  return { name, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo(name, query = {}) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined)).toString();
  return `#/${name}${text && "?"}${text}`;
}

// changed links to this view with some choices changed. Undefined removes one.
export const changed = (changes) => linkTo(here().name, { ...here().query, ...changes });

// narrow goes to the first page, and adds no step to Back.
export function narrow(changes) {
  history.replaceState(null, "", changed({ ...changes, offset: undefined }));
  dispatchEvent(new Event("hashchange"));
}

export const offsetOf = (query) => Math.max(0, parseInt(query.offset, 10) || 0);
export const pageOf = (query) => ({ search: query.search?.trim(), offset: offsetOf(query), limit: PAGE_SIZE });
