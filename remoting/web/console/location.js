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
export const pageOf = (query) => ({ search: searchOf(query), offset: offsetOf(query), limit: PAGE_SIZE });

// A search finds parts of names. After "=" it finds only that name, with any spaces that it has.
export const searchOf = ({ search = "" }) => (search.startsWith("=") ? search : search.trim());
export const exactly = (name) => ({ search: `=${name}` });

// matches is the server's rule, for the lists that arrive whole.
export function matches(search, texts) {
  return search.length > 1 && search.startsWith("=") ? texts.includes(search.slice(1))
    : texts.some((text) => text.toLowerCase().includes(search.toLowerCase()));
}
