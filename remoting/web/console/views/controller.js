import { offsetOf, PAGE_SIZE } from "../location.js";
import { address, html, refusal, Table, time, toned, Toolbar } from "../parts.js";

const id = (n) => String(n || "none");

function Groups({ groups, query }) {
  const search = query.search?.trim().toLowerCase() ?? "";
  const found = groups.filter((g) => g.name.toLowerCase().includes(search))
    .toSorted((a, b) => !a.obstacle - !b.obstacle);
  return html`
    <${Toolbar} label="Search groups" query=${query} total=${found.length} />
    <${Table} rows=${found.slice(offsetOf(query)).slice(0, PAGE_SIZE)} keyOf=${(g) => g.name}
      empty="There is no such group." columns=${{
      Group: (g) => g.name,
      Master: (g) => [id(g.masterId), " ", g.members.filter((m) => m.id === g.masterId).map((m) => address(m.addr))],
      Epoch: (g) => String(g.masterEpoch),
      "In sync": (g) => g.set?.join(", "),
      Failover: (g) => (g.obstacle ? toned("bad", g.obstacle) : toned("good", "ready")),
    }} />`;
}

export default {
  title: "Controller",
  load: (ask) => ask("controller"),
  draw: (status, query) => refusal(status) || html`
    <section id="controller">
      <h2>Controller</h2>
      <p>${status.leader.id
        ? html`The leader is ${status.leader.id} at ${address(status.leader.addr)}.`
        : toned("bad", "There is no leader.")}</p>
      ${status.raft?.problem && html`<p class="bad">${status.raft.problem}</p>`}
      ${status.absent && html`<p class="warn subjects">Down, or cannot write: ${status.absent.map(address)}</p>`}
      <${Groups} groups=${status.groups ?? []} query=${query} />
    </section>
    <section id="elections">
      <h2>Elections</h2>
      <${Table} rows=${status.elections ?? []} keyOf=${(e) => `${e.time} ${e.group} ${e.masterEpoch}`}
        empty="There have been none." columns=${{
        Time: (e) => time(e.time),
        Group: (e) => e.group,
        Master: (e) => `${id(e.formerId)} → ${id(e.masterId)}`,
        Reason: (e) => [e.reason, e.unclean && toned("bad", "; it may lack messages")],
      }} />
    </section>`,
};
