import { matches, offsetOf, PAGE_SIZE, searchOf } from "../location.js";
import { address, Choice, html, refusal, Table, time, toned, Toolbar, word } from "../parts.js";

const id = (n) => String(n || "none");

function role(node, status) {
  if (status.absent?.includes(node.addr)) {
    return toned("bad", "down, or cannot write");
  }
  return node.id === status.leader.id ? toned("good", "leader") : "answers";
}

function members(group) {
  const flags = (m) => [m.id === group.masterId && "master", group.set?.includes(m.id) ? "in sync" : "not in sync"];
  const line = (m, text) => html`
    <div key=${m.addr + m.id} class="broker">
      <span>${m.id}</span> ${address(m.addr)} ${m.alive ? toned("good", "alive") : toned("bad", "not heard")} ${text}
    </div>`;
  return [
    group.members?.map((m) => line(m, html`<span>${flags(m).filter(Boolean).join(", ")}</span>`)),
    group.nonMembers?.map((m) => line(m, toned("bad", "not a member"))),
  ];
}

function Groups({ groups, query }) {
  const textsOf = (g) => [g.name, g.cluster, ...[...g.members ?? [], ...g.nonMembers ?? []].map((m) => m.addr)];
  const found = groups.filter((g) => matches(searchOf(query), textsOf(g)) && (!query.only || g.obstacle))
    .toSorted((a, b) => !a.obstacle - !b.obstacle);
  return html`
    <${Toolbar} label="Group, cluster or address" query=${query} total=${found.length}>
      <${Choice} name="only" label="Which groups" query=${query}
        options=${[["", "All groups"], ["unready", "Could not fail over"]]} />
    <//>
    <${Table} rows=${found.slice(offsetOf(query)).slice(0, PAGE_SIZE)} keyOf=${(g) => g.name}
      empty=${groups.length ? "No group matches." : "The controller has no groups."} columns=${{
      Group: (g) => word(g.name),
      Epoch: (g) => toned("whole", String(g.masterEpoch)),
      Members: members,
      Failover: (g) => (g.obstacle ? toned("bad", g.obstacle) : toned("good whole", "ready")),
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
      <${Table} rows=${status.nodes} keyOf=${(n) => n.id} columns=${{
        Node: (n) => [n.id, n.id === status.self && toned("muted", " (this server)")],
        Address: (n) => address(n.addr),
        State: (n) => role(n, status),
      }} />
    </section>
    <section id="groups">
      <h2>Groups</h2>
      ${!status.isLeader && !status.hasLeadersGroups &&
        html`<p class="warn">No leader has answered, so this is only what this node knows. It may be out of date.</p>`}
      <${Groups} groups=${status.groups ?? []} query=${query} />
    </section>
    <section id="elections">
      <h2>The last 100 elections</h2>
      <${Table} rows=${(status.elections ?? []).filter((e) => matches(searchOf(query), [e.group]))}
        keyOf=${(e) => `${e.time} ${e.group} ${e.masterEpoch}`}
        empty=${query.search ? "None of them matches." : "There have been none."} columns=${{
        Time: (e) => time(e.time),
        Group: (e) => word(e.group),
        Master: (e) => toned("whole", `${id(e.formerId)} → ${id(e.masterId)}`),
        Reason: (e) => [e.reason, e.unclean && toned("bad", "; it may lack messages")],
      }} />
    </section>`,
};
