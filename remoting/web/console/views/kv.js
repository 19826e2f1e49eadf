import { changed, linkTo, pageOf } from "../location.js";
import { Command, count, html, note, refusal, reveal, Table, Toolbar } from "../parts.js";

// A value can have a megabyte, so it is fetched again only when KV has changed.
let fetched = {};

async function wholeValue(ask, { namespace, key }, digest) {
  const id = JSON.stringify([namespace, key, digest]);
  if (fetched.id !== id || fetched.error) {
    fetched = { id, key, ...(await ask("value", { namespace, key })) };
  }
  return fetched;
}

function Namespaces({ list, query, overview }) {
  return html`
    <section id="namespaces">
      <h2>KV namespaces</h2>
      <${Toolbar} label="Search namespaces" query=${query} total=${list.total} />
      ${list.total === 0 && (query.search ? note("No namespace matches.") : html`
        ${note("Nothing is stored yet.")}
        <${Command} overview=${overview} line=${(addr) => `namesrv kv put example colour blue -n '${addr}'`} />`)}
      ${refusal(list) || html`
        <ul class="names">${list.namespaces.map((namespace) => html`
          <li key=${namespace}><a href=${linkTo("kv", { namespace })}>${namespace || "(no name)"}</a></li>`)}
        </ul>`}
    </section>`;
}

function Keys({ namespace, list, whole, query }) {
  return html`
    ${whole && html`
      <section key=${`value ${whole.key}`} id="value" ref=${reveal}>
        <h2>${whole.key}</h2>
        ${refusal(whole) || html`<pre tabindex="0">${whole.value}</pre>`}
      </section>`}
    <section key="keys" id="keys">
      <h2><a href="#/kv">KV</a> / ${namespace}</h2>
      <${Toolbar} label="Search keys" query=${query} total=${list.total} />
      ${refusal(list) || html`
        <${Table} rows=${list.keys} keyOf=${(k) => k.key} empty="No key matches." columns=${{
          Key: (k) => html`<span class="key">${k.key}</span>`,
          Value: (k) => html`<code class="value">${k.start}</code>${k.isCut &&
            html`… <a href=${changed({ key: k.key })}>Show all ${count(k.bytes, "byte")}</a>`}`,
        }} />`}
    </section>`;
}

export default {
  title: "KV",
  async load(ask, query, overview) {
    const { namespace, key } = query;
    const list = await ask(namespace === undefined ? "namespaces" : "keys", { ...pageOf(query), namespace });
    return { namespace, list, whole: key !== undefined && (await wholeValue(ask, query, overview.kvDigest)) };
  },
  draw: (data, query, overview) =>
    html`<${data.namespace === undefined ? Namespaces : Keys} ...${data} query=${query} overview=${overview} />`,
};
