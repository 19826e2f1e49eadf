import { changed, linkTo, pageOf, searchOf } from "../location.js";
import { Command, count, html, name, note, refusal, reveal, Table, Toolbar, word } from "../parts.js";

// A value can have a megabyte, so it is fetched again only when KV has changed.
let fetched = {};

async function wholeValue(ask, namespace, key, digest) {
  const id = JSON.stringify([namespace, key, digest]);
  if (fetched.id !== id || fetched.error) {
    fetched = { id, namespace, key, ...(await ask("value", { namespace, key })) };
  }
  return fetched;
}

// A whole value opens in its own row, and takes the focus from the link that it replaces.
const takeFocus = (element) => {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "nearest" });
};

function value(k, whole) {
  if (whole?.namespace === k.namespace && whole.key === k.key) {
    return refusal(whole) || html`<pre id="value" tabindex="0" ref=${takeFocus}>${whole.value}</pre>`;
  }
  return html`<code class="value">${k.start}</code>${k.isCut &&
    html`… <a href=${changed({ key: k.key, in: k.namespace })}>Show all ${count(k.bytes, "byte")}</a>`}`;
}

function Keys({ keys, whole, namespace }) {
  const isOnPage = keys.keys?.some((k) => k.namespace === whole?.namespace && k.key === whole.key);
  return html`
    ${whole && !isOnPage && html`
      <section key=${whole.key} id="value" ref=${reveal}>
        <h2 tabindex="-1">${name(whole.key)}</h2>
        ${refusal(whole) || html`<pre tabindex="0">${whole.value}</pre>`}
      </section>`}
    ${refusal(keys) || html`
      <${Table} rows=${keys.keys} keyOf=${(k) => JSON.stringify([k.namespace, k.key])}
        empty="No key matches." columns=${{
        Namespace: namespace === undefined &&
          ((k) => html`<a href=${linkTo("kv", { namespace: k.namespace })}>${word(k.namespace)}</a>`),
        Key: (k) => word(k.key),
        Value: (k) => value(k, whole),
      }} />`}`;
}

function Namespaces({ namespaces, keys, whole, query, overview }) {
  return html`
    <section id="namespaces">
      <h2>KV</h2>
      <${Toolbar} label="Namespace or key" query=${query} total=${Math.max(namespaces.total ?? 0, keys?.total ?? 0)} />
      ${namespaces.total === 0 && (keys ? note("No namespace matches.") : html`
        ${note("Nothing is stored yet.")}
        <${Command} overview=${overview} line="namesrv kv put example colour blue" />`)}
      ${refusal(namespaces) || html`
        <ul class="names">${namespaces.namespaces.map((namespace) => html`
          <li key=${namespace}><a href=${linkTo("kv", { namespace })}>${name(namespace)}</a></li>`)}
        </ul>`}
    </section>
    ${keys && html`
      <section id="keys"><h2>Keys in any namespace</h2><${Keys} keys=${keys} whole=${whole} /></section>`}`;
}

export default {
  title: "KV",
  async load(ask, query, overview) {
    const { namespace, key } = query;
    const isAtTop = namespace === undefined;
    const [namespaces, keys, whole] = await Promise.all([
      isAtTop && ask("namespaces", pageOf(query)),
      (!isAtTop || searchOf(query)) ? ask("keys", { ...pageOf(query), namespace }) : undefined,
      key === undefined ? undefined : wholeValue(ask, namespace ?? query.in, key, overview.kvDigest),
    ]);
    return { namespace, namespaces, keys, whole };
  },
  draw: (data, query, overview) => (data.namespaces
    ? html`<${Namespaces} ...${data} query=${query} overview=${overview} />` : html`
    <section id="keys">
      <h2><a href="#/kv">KV</a> / ${name(data.namespace)}</h2>
      <${Toolbar} label="Search keys" query=${query} total=${data.keys.total} />
      <${Keys} ...${data} />
    </section>`),
};
