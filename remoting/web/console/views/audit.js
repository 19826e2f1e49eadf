import { pageOf } from "../location.js";
import { address, Choice, html, refusal, Table, time, toned, Toolbar } from "../parts.js";

// Entries have no id, and several can be alike. One's key counts its likes below it.
function keyed(entries) {
  const seen = new Map();
  return entries.toReversed().map((entry) => {
    const text = JSON.stringify(entry);
    seen.set(text, (seen.get(text) ?? 0) + 1);
    return { ...entry, id: text + seen.get(text) };
  }).toReversed();
}

export function Entries({ entries }) {
  return html`
    <${Table} rows=${keyed(entries)} keyOf=${(e) => e.id} empty="Nothing is on record." columns=${{
      Time: (e) => time(e.time),
      What: (e) => toned(e.kind === "left" && e.reason !== "unregistered" ? "whole bad" : "whole", e.kind),
      Subject: (e) => e.subject,
      Detail: (e) => html`${e.detail}${e.lastHeard && html`; last heard ${time(e.lastHeard)}`}`,
      By: (e) => e.caller && html`${address(e.caller)}${e.accessKey && ` with the key ${e.accessKey}`}`,
    }} />`;
}

export default {
  title: "Audit trail",
  load: (ask, query) => ask("audit", { ...pageOf(query), kind: query.kind }),
  draw: (reply, query, { auditKinds }) => html`
    <section id="audit">
      <h2>What has happened on this server</h2>
      <${Toolbar} label="Subject, address or key" query=${query} total=${reply.total}>
        <${Choice} name="kind" label="Kind" query=${query}
          options=${[["", "All kinds"], ...auditKinds.map((kind) => [kind, kind])]} />
      <//>
      ${refusal(reply) || html`<${Entries} entries=${reply.entries} />`}
    </section>`,
};
