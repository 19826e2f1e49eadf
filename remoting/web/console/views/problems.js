import { linkTo } from "../location.js";
import { Command, copyable, count, html, note, number } from "../parts.js";
import { Entries } from "./audit.js";

function Problem({ severity, text, view, subjects, count: total }) {
  const subject = (name) =>
    (view ? html`<a href=${linkTo(view, view === "brokers" ? { search: name } : {})}>${name}</a>` : name);
  return html`
    <li class=${severity}>
      <strong>${text}</strong>
      <span class="subjects">
        ${subjects.map((name) => html`<span key=${name}>${subject(name)}</span>`)}
        ${total > subjects.length && html`<a href=${linkTo(view)}>and ${number(total - subjects.length)} more</a>`}
      </span>
    </li>`;
}

function Strangers({ strangers }) {
  return strangers.length > 0 && html`
    <section id="strangers">
      <h2>Refused in the last five minutes</h2>
      ${note("If a caller is yours, put its line in the settings and restart. " +
        "For several, join their addresses in one line.")}
      <ul class="problems">${strangers.map(({ why, line }) => html`
        <li key=${why}><strong>${why}</strong>${line && copyable(line)}</li>`)}
      </ul>
    </section>`;
}

export function Start({ overview }) {
  return html`
    ${note(overview.address ? "No broker is registered. Start one, and then list it:" : "No broker is registered.")}
    <${Command} overview=${overview} line=${(addr) => `mqbroker -n '${addr}'`} />
    <${Command} overview=${overview} line=${(addr) => `namesrv brokers -n '${addr}'`} />`;
}

export default {
  title: "Now",
  load: (ask) => ask("audit", { limit: 8 }),
  draw: (audit, _, overview) => html`
    <section id="problems">
      <h2>What is wrong now</h2>
      ${overview.problems.length === 0 && html`<p class="good">Nothing that this server can see.</p>`}
      <ul class="problems">${overview.problems.map((p) => html`<${Problem} key=${p.text} ...${p} />`)}</ul>
    </section>
    <${Strangers} strangers=${overview.strangers} />
    <section id="summary">
      <h2>This server routes</h2>
      <p class="totals">
        <a href="#/brokers">${count(overview.groups, "group")}</a>
        <a href="#/brokers">${count(overview.brokers, "broker")}</a>
        <a href="#/topics">${count(overview.topics, "topic")}</a>
      </p>
      ${overview.brokers === 0 && html`<${Start} overview=${overview} />`}
    </section>
    <section>
      <h2>Lately</h2>
      <${Entries} entries=${audit.entries ?? []} />
    </section>`,
};
