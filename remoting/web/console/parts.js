// What the views are made of. Preact changes only what differs, so focus and selection
// outlast a redraw, and strings only ever become text.

import htm from "./vendor/htm.js"; // 3.1.1
import { h, render } from "./vendor/preact.js"; // 11.3.0
import { changed, narrow, offsetOf, PAGE_SIZE, searchOf } from "./location.js";

export const html = htm.bind(h);
export { render };

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const note = (content) => html`<p class="muted">${content}</p>`;
export const toned = (tone, content) => html`<span class=${tone}>${content}</span>`;
// An address is broken only if it is longer than its place.
export const address = (text) => html`<code class="address">${text}</code>`;
export const refusal = (reply) => reply.error && html`<p class="warn">${reply.error}</p>`;

// name quotes a text that would look like another: one that is empty, or has spaces or invisible characters
// where nobody would see them.
export function name(text) {
  const hidden = /[^\S ]|\p{C}/gu;
  if (text !== "" && !/^ | $|  /.test(text) && text.search(hidden) < 0) {
    return text;
  }
  const shown = text.replace(hidden, (letter) => `\\u${letter.codePointAt(0).toString(16).padStart(4, "0")}`);
  return html`<span class="exact">"${shown}"</span>`;
}

// word is a name in a table, where it keeps a line to itself if it can.
export const word = (text) => html`<span class="name">${name(text)}</span>`;

// Swedish dates are written as in ISO 8601.
export const time = (when) =>
  html`<time title=${new Date(when).toString()}>${new Date(when).toLocaleString("sv")}</time>`;

// reveal is the ref of a section that a visitor has just chosen. Its heading takes the focus.
export function reveal(section) {
  if (section && !document.activeElement.matches("input")) {
    section.querySelector("h2").focus({ preventScroll: true });
  }
  section?.scrollIntoView({ block: "start" });
}

// Each of the columns is a heading, and the function that gives a row's cell, or false to leave it out.
export function Table({ rows, keyOf, columns, empty }) {
  const cells = Object.entries(columns).filter(([, cell]) => cell);
  return rows.length === 0 ? note(empty) : html`
    <table class=${cells.length > 4 ? "wide" : `of-${cells.length}`}>
      <thead><tr>${cells.map(([heading]) => html`<th scope="col">${heading}</th>`)}</tr></thead>
      <tbody>${rows.map((row) => html`
        <tr key=${keyOf(row)}>${cells.map(([heading, cell]) =>
          html`<td data-heading=${heading}><div>${cell(row)}</div></td>`)}</tr>`)}
      </tbody>
    </table>`;
}

// Toolbar searches and pages. A link that leads nowhere stays, so as to keep the focus.
export function Toolbar({ label, query, total = 0, onEnter, children }) {
  const offset = offsetOf(query);
  const step = (to, text, isOpen) => html`
    <a class="button" href=${changed({ offset: (isOpen ? to : offset) || undefined, key: undefined })}
      aria-disabled=${!isOpen}>${text}</a>`;
  const submit = (event) => {
    event.preventDefault();
    onEnter?.(searchOf(query));
  };
  return html`
    <form class="toolbar" role="search" onSubmit=${submit}>
      <input id="search" type="search" placeholder=${label} aria-label=${label} autocomplete="off" autocapitalize="off"
        value=${query.search ?? ""}
        onInput=${(event) => narrow({ search: event.target.value || undefined, key: undefined })} />
      ${children}
      <span class="pages" hidden=${total <= PAGE_SIZE && offset === 0}>
        <span id="range" class="muted">
          ${number(Math.min(offset + 1, total))}–${number(Math.min(offset + PAGE_SIZE, total))} of ${number(total)}
        </span>
        ${step(Math.max(0, Math.min(offset, total) - PAGE_SIZE), "Previous", offset > 0)}
        ${step(offset + PAGE_SIZE, "Next", offset + PAGE_SIZE < total)}
      </span>
    </form>`;
}

// Choice sets one part of the URL. options maps values to their labels, with "" for none.
export function Choice({ name, label, query, options }) {
  return html`
    <select aria-label=${label} value=${query[name] ?? ""}
      onChange=${(event) => narrow({ [name]: event.target.value || undefined })}>
      ${options.map(([value, text]) => html`<option key=${value} value=${value}>${text}</option>`)}
    </select>`;
}

// Command shows a line for a shell, with the addresses of the set's servers at its end.
export function Command({ overview, line }) {
  const list = overview.servers.map((s) => s.addr.replace(/^(0\.0\.0\.0|\[::\]):/, `${location.hostname}:`));
  return overview.address ? copyable(`${line} -n '${list.join(";")}'`) : null;
}

export function copyable(text) {
  return html`
    <p class="command">
      <code>${text}</code>
      ${navigator.clipboard && html`<button onClick=${() => navigator.clipboard.writeText(text)}>Copy</button>`}
    </p>`;
}
