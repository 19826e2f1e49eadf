import { pageOf } from "../location.js";
import { address, html, note, number, refusal, Table, time, toned, Toolbar } from "../parts.js";

function key({ accessKey, signature }) {
  if (!signature) {
    return toned("muted", "none");
  }
  return [accessKey, signature !== "valid" && toned(signature === "unchecked" ? "muted" : "bad", ` (${signature})`)];
}

export const clients = {
  title: "Clients",
  load: (ask, query) => ask("clients", pageOf(query)),
  draw: (reply, query) => html`
    <section id="clients">
      <h2>Who is connected</h2>
      <${Toolbar} label="Address, language, release or key" query=${query} total=${reply.total} />
      ${refusal(reply) || html`
        <${Table} rows=${reply.clients} keyOf=${(c) => c.addr + c.since}
          empty=${query.search ? "No client matches." : "Nobody is connected."} columns=${{
          Address: (c) => address(c.addr),
          Is: (c) => (c.isBroker ? "broker" : ["client", c.audience && ` (${c.audience})`]),
          Library: (c) =>
            html`<span class="whole">${c.language} ${c.release || (c.version ? `version ${c.version}` : "")}</span>`,
          Key: key,
          TLS: (c) => (c.tls ? "yes" : "no"),
          Since: (c) => time(c.since),
          "Last request": (c) => html`${time(c.lastRequest)} <span class="muted whole">code ${c.lastCode}</span>`,
          Requests: (c) => number(c.requests),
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
        <${Table} rows=${reply.topics} keyOf=${(t) => t.topic} empty="There are none." columns=${{
          Topic: (t) => t.topic,
          Lookups: (t) => number(t.lookups),
          "Last asked": (t) => time(t.lastAsked),
          By: (t) => html`<span class="subjects">${t.askers.map(address)}</span>`,
        }} />`}
    </section>`,
};
