import { exactly, linkTo, pageOf } from "../location.js";
import { address, Choice, count, html, refusal, Table, time, toned, Toolbar, word } from "../parts.js";
import { Start } from "./problems.js";

const left = (group, who) => group.left && html`: ${who} ${address(group.left.addr)} left at ${time(group.left.time)}${
  ` (${group.left.reason}). `}<a href=${linkTo("audit", exactly(group.name))}>Its history</a>`;

// Each state has its name in the filter, and what a group's row says of it.
const states = new Map(Object.entries({
  lost: ["Lost", (g) => [toned("bad", "lost"), left(g, "its last broker")]],
  "no-master": ["No master", (g) => [toned("bad", "no master"), left(g, "the master")]],
  "rival-masters": ["Rival masters", (g) => toned("bad", `${g.rivalMasters.join(" and ")} take id 0 in turn`)],
  "lacks-topics": ["Master lacks topics", (g) => [
    toned("bad", `the master lacks ${count(g.masterLacks.count, "topic")}`), g.masterLacks.names &&
      `: ${g.masterLacks.names.join(", ")}${g.masterLacks.count > g.masterLacks.names.length ? ", …" : ""}`]],
  "stranded-topics": ["Drain strands topics", (g) => html`
    <a class="bad" href=${linkTo("topics", { group: g.name, unwritable: "stranded" })}>
      The drain leaves ${count(g.stranded.count, "topic")} with no writable group</a>`],
  drained: ["Drained", (g) => [toned("warn", "drained"), g.drainReason && `: ${g.drainReason}`]],
  wiped: ["Wiped", (g) => toned("warn", `wiped (${count(g.wipedTopics, "topic")})`)],
  unheard: ["Not heard from", (g) => toned("warn", `${count(g.unheard, "broker")} not heard from`)],
}));

function state(group) {
  return group.states.length === 0 ? toned("good", "in service")
    : group.states.map((kind) => html`<span key=${kind} class="line">${states.get(kind)[1](group)}</span>`);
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

export default {
  title: "Brokers",
  load: (ask, query) => ask("groups", { ...pageOf(query), state: query.state ?? "any" }),
  draw: (fleet, query, overview) => refusal(fleet) || html`
    <section id="brokers">
      <h2>Brokers</h2>
      <${Toolbar} label="Group, cluster, zone or address" query=${query} total=${fleet.total}>
        <${Choice} name="state" label="State" query=${query} options=${[["", "All states"],
          ...[...states].map(([kind, [label]]) => [kind, `${label} (${fleet.states[kind] ?? 0})`])]} />
      <//>
      ${overview.brokers === 0 && html`<${Start} overview=${overview} />`}
      <${Table} rows=${fleet.groups} keyOf=${(g) => g.name} empty=${overview.brokers > 0 && "No group matches."}
        columns=${{
        Group: (g) => (g.members.length === 0 ? word(g.name)
          : html`<a href=${linkTo("topics", { group: g.name })} title="Its topics">${word(g.name)}</a>`),
        Cluster: (g) => g.cluster && [word(g.cluster), g.zone && toned("muted", ` in ${g.zone}`)],
        State: state,
        Brokers: (g) =>
          (g.members.length ? members(g, fleet.unmapped ?? {}, overview.hasPeers) : toned("muted", "none")),
      }} />
    </section>`,
};
