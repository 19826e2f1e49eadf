import { linkTo, pageOf } from "../location.js";
import { address, Choice, html, note, number, refusal, Table, time, toned, Toolbar, word } from "../parts.js";

function key({ accessKey, signature }) {
  if (!signature) {
    return toned("muted", "none");
  }
  const tone = signature === "unchecked" ? "muted" : "bad";
  return [accessKey && word(accessKey), signature !== "valid" && toned(tone, ` (${signature})`)];
}

const kinds = [["client", "Clients"], ["broker", "Brokers"], ["peer", "Peers"], ["command", "namesrv commands"]];

function Users({ counts }) {
  return html`
    ${!counts.client && !counts.broker && html`<p class="good">No client or broker is connected.</p>`}
    <p id="kinds" class="subjects"><span class="muted">Connections:</span>${kinds.map(([kind, label]) => html`
      <a key=${kind} href=${linkTo("clients", { kind })}>${label} ${number(counts[kind] ?? 0)}</a>`)}</p>`;
}

// Peers and commands claim a release of RocketMQ only for the sake of Java's servers.
const library = (c) => (c.kind === "peer" || c.kind === "command" ? "namesrv"
  : `${c.language} ${c.release || (c.version ? `version ${c.version}` : "")}`);

export const clients = {
  title: "Clients",
  load: (ask, query) => ask("clients", { ...pageOf(query), kind: query.kind }),
  draw: (reply, query) => html`
    <section id="clients">
      <h2>Who is connected to this server</h2>
      ${!reply.error && html`<${Users} counts=${reply.counts ?? {}} />`}
      <${Toolbar} label="Address, language, release or key" query=${query} total=${reply.total}>
        <${Choice} name="kind" label="Kind" query=${query} options=${[["", "All kinds"], ...kinds]} />
      <//>
      ${refusal(reply) || html`
        <${Table} rows=${reply.clients} keyOf=${(c) => c.addr + c.since}
          empty=${(query.search || query.kind) && "No connection matches."} columns=${{
          Address: (c) => address(c.addr),
          Is: (c) => [toned("whole", c.kind), c.audience && [" (", word(c.audience), ")"]],
          Library: (c) => toned("whole", library(c)),
          Key: key,
          TLS: (c) => toned("whole", c.tls ? "yes" : "no"),
          Since: (c) => time(c.since),
          "Last request": (c) => html`${time(c.lastRequest)} <span class="muted whole">code ${c.lastCode}</span>`,
          Requests: (c) => toned("whole", number(c.requests)),
        }} />`}
    </section>`,
};

export const missing = {
  title: "Missing topics",
  load: (ask, query) => ask("missing-topics", pageOf(query)),
  draw: (reply, query) => html`
    <section id="missing">
      <h2>Topics that are asked for, and have no route</h2>
      ${note("RocketMQ's clients ask for TBW102 and for %RETRY% topics by themselves.")}
      <${Toolbar} label="Topic or host" query=${query} total=${reply.total} />
      ${refusal(reply) || html`
        <${Table} rows=${reply.topics} keyOf=${(t) => t.topic}
          empty=${query.search ? "No topic matches." : "There are none."} columns=${{
          Topic: (t) => word(t.topic),
          Lookups: (t) => toned("whole", number(t.lookups)),
          "Last asked": (t) => time(t.lastAsked),
          By: (t) => html`<span class="subjects">${t.askers.map(address)}</span>`,
        }} />`}
    </section>`,
};
