import { linkTo, PAGE_SIZE, pageOf } from "../location.js";
import { address, count, html, refusal, Table, time, toned, Toolbar } from "../parts.js";
import { Start } from "./problems.js";

function state(group) {
  const flags = [
    group.members[0].id !== 0 && toned("bad", "no master"),
    group.rivalMasters && toned("bad", `${group.rivalMasters.join(" and ")} take id 0 in turn`),
    group.masterLacks && toned("bad", `the master lacks ${count(group.masterLacks.count, "topic")}`),
    group.drained && toned("warn", "drained"),
    group.wipedTopics > 0 && toned("warn", `wiped (${count(group.wipedTopics, "topic")})`),
  ].filter(Boolean);
  return flags.length ? html`<span class="subjects">${flags}</span>` : toned("good", "in service");
}

function role(id, actingId) {
  return id === 0 ? "master" : `slave ${id}${id === actingId ? ", acting master" : ""}`;
}

function heard(broker, hasPeers) {
  if (broker.via) {
    return toned("warn", `Heard only by ${broker.via}`);
  }
  if (broker.unheard) {
    return toned("warn", `Not heard from since the restart${hasPeers ? ", or since a peer was lost" : ""}`);
  }
  const isLate = broker.heartbeatAgeSeconds > 0.6 * (broker.timeoutNanos / 1e9);
  return toned(isLate ? "warn" : "muted", `heard ${Math.floor(broker.heartbeatAgeSeconds)} s ago`);
}

function members(group, unmapped, hasPeers) {
  const lacking = (addr) => Object.keys(unmapped).filter((audience) => unmapped[audience].includes(addr));
  return group.brokers.map((b) => html`
    <div key=${b.addr} class="broker">
      ${address(b.addr)} <span>${role(b.id, group.actingId)}</span> ${heard(b, hasPeers)}
      ${lacking(b.addr).map((audience) => toned("warn", `not mapped for ${audience}`))}
    </div>`);
}

// Absent lists the groups that have no broker, and so no row among the others.
function Absent({ lost, drained, search }) {
  const matches = (name) => name.toLowerCase().includes(search.toLowerCase());
  const rows = lost.filter((g) => matches(g.name)).slice(0, PAGE_SIZE);
  const names = drained.filter(matches).slice(0, PAGE_SIZE);
  return html`
    ${rows.length > 0 && html`
      <section id="lost">
        <h2>Groups that have lost their last broker</h2>
        <${Table} rows=${rows} keyOf=${(g) => g.name} columns=${{
          Group: (g) => html`<a href=${linkTo("audit", { search: g.name })}>${g.name}</a>`,
          Cluster: (g) => g.cluster,
          Since: (g) => time(g.time),
          Reason: (g) => toned("bad", g.reason),
        }} />
      </section>`}
    ${names.length > 0 && html`
      <section id="drained">
        <h2>Drained groups</h2>
        <p class="subjects">${names.map((name) => html`<span key=${name}>${name}</span>`)}</p>
      </section>`}`;
}

export default {
  title: "Brokers",
  load: (ask, query) => ask("groups", pageOf(query)),
  draw: (fleet, query, overview) => refusal(fleet) || html`
    <${Absent} lost=${fleet.lost} drained=${fleet.drained} search=${query.search?.trim() ?? ""} />
    <section id="brokers">
      <h2>Brokers</h2>
      <${Toolbar} label="Group, cluster, zone or address" query=${query} total=${fleet.total} />
      ${overview.brokers === 0 ? html`<${Start} overview=${overview} />` : html`
        <${Table} rows=${fleet.groups} keyOf=${(g) => g.name} empty="No group matches." columns=${{
          Group: (g) => html`<a href=${linkTo("topics", { group: g.name })} title="Its topics">${g.name}</a>`,
          Cluster: (g) => [g.cluster, g.zone && toned("muted", ` in ${g.zone}`)],
          State: state,
          Brokers: (g) => members(g, fleet.unmapped ?? {}, overview.hasPeers),
        }} />`}
    </section>`,
};
