import { changed, exactly, linkTo, narrow, pageOf } from "../location.js";
import { address, Choice, count, html, name, note, refusal, reveal, Table, toned, Toolbar, word } from "../parts.js";

function members(group, verdict) {
  const role = (id) =>
    (id !== 0 ? `slave ${id}` : verdict.actingId ? `acting master (slave ${verdict.actingId})` : "master");
  return group.members.map((m) =>
    html`<div key=${m.addr} class="broker">${address(m.addr)} <span>${role(m.id)}</span></div>`);
}

function staticQueues({ group, totalQueues, queues }) {
  const here = queues?.map((q) => `${q.logical} is its queue ${q.physical}`).join(", ");
  return `Static on ${group}: of ${count(totalQueues, "logical queue")}, ${here || "none is here"}.`;
}

const queues = (n) => toned("whole", count(n, "queue"));

function Route({ topic, route }) {
  if (route.error) {
    return html`<p class="warn">
      ${route.error.startsWith("No topic route") ? html`There is no route for ${name(topic)}.` : route.error}</p>`;
  }
  const rows = route.queues.map((queue, i) => ({ ...queue, verdict: route.verdicts[i], shown: route.groups[i] }));
  const obstacles = [...new Set(route.verdicts.map((v) => v.obstacle))].join("; ");
  return html`
    <p>${route.writable ? toned("good", "Writable") : toned("bad", `Not writable: ${obstacles}`)}</p>
    <${Table} rows=${rows} keyOf=${(q) => q.group} columns=${{
      Group: (q) => html`<a href=${linkTo("brokers", exactly(q.group))}>${word(q.group)}</a>`,
      Producers: (q) => (q.verdict.obstacle ? toned("bad whole", q.verdict.obstacle) : queues(q.writeQueues)),
      Consumers: (q) => (q.perm & 4 ? queues(q.readQueues) : toned("warn", "no read permission")),
      Brokers: (q) => members(q.shown, q.verdict),
    }} />
    ${route.unmapped && html`<p class="warn subjects">Not mapped: ${route.unmapped.map(address)}</p>`}
    ${route.ordered && note(html`Ordered as <code>${route.orderConf}</code>`)}
    ${route.mappings?.map((m) => note(staticQueues(m)))}`;
}

function Chosen({ topic, route, query, audiences }) {
  return html`
    <section id="route" ref=${reveal}>
      <h2 tabindex="-1">Route of ${name(topic)}</h2>
      ${audiences.length > 0 && html`
        <${Choice} name="as" label="Audience" query=${query}
          options=${[["", "Real addresses"], ...audiences.map((name) => [name, `As ${name}`])]} />`}
      <${Route} topic=${topic} route=${route} />
    </section>`;
}

// entry is a topic's name in the list, with what keeps producers from writing to it.
const entry = (topic, { obstacles = {} }) =>
  [name(topic), Object.hasOwn(obstacles, topic) && toned("bad", ` · ${obstacles[topic].join(", ")}`)];

export default {
  title: "Topics",
  async load(ask, query) {
    const { topic, group, unwritable, as } = query;
    const filter = unwritable === "stranded" ? { stranded: true } : { unwritable };
    const [list, route] = await Promise.all([
      ask("topics", { ...pageOf(query), group, ...filter, explain: true }),
      topic && ask(`topics/${encodeURIComponent(topic)}`, { as }),
    ]);
    return { list, topic, route };
  },
  draw: ({ list, topic, route }, query, overview) => html`
    ${topic &&
      html`<${Chosen} key=${topic} topic=${topic} route=${route} query=${query} audiences=${overview.audiences} />`}
    <section key="list" id="topics">
      <h2>Topics</h2>
      <${Toolbar} label="Search; Enter opens that topic" query=${query} total=${list.total}
        onEnter=${(search) => search && (location.hash = changed({ topic: search.replace(/^=(?=.)/, "") }))}>
        <${Choice} name="unwritable" label="Which topics" query=${query}
          options=${[["", "All topics"], ["true", "Cannot be written to"], ["stranded", "Stranded by a drain"]]} />
        ${query.group && html`<button type="button" title="Show every group's"
          onClick=${() => narrow({ group: undefined })}>On ${query.group} ✕</button>`}
      <//>
      ${refusal(list) || html`
        ${list.total === 0 &&
          note(overview.topics ? "No topic matches." : "No topics yet. They appear when a master registers.")}
        <ul class="names">${list.topics.map((listed) => html`
          <li key=${listed}>
            <a href=${changed({ topic: listed })} aria-current=${listed === query.topic}>${entry(listed, list)}</a>
          </li>`)}
        </ul>`}
    </section>`,
};
