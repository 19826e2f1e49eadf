// Turns API replies into elements. Strings only ever become text nodes.

const MAX_ROWS = 500;
const MAX_VALUE_LENGTH = 2000;

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat());
  return node;
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const note = (...content) => element("p", { className: "muted" }, ...content);
const code = (text) => element("code", {}, text);
const toned = (className, text) => element("span", { className }, text);

function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const shown = element("table", {}, row("th", headings), rows.slice(0, MAX_ROWS).map((cells) => row("td", cells)));
  return rows.length > MAX_ROWS ? [shown, note(`… and ${count(rows.length - MAX_ROWS, "more row")}.`)] : [shown];
}

const role = (id) => (id === 0 ? "master" : `slave ${id}`);

function heartbeat(broker) {
  if (broker.via) {
    return toned("warn", `heard by ${broker.via}`);
  }
  const [value, max] = [broker.heartbeatAgeSeconds, broker.timeoutNanos / 1e9];
  return [element("meter", { max, value, high: max * 0.6, title: `evicted after ${max} s` }), `${Math.floor(value)} s ago`];
}

export function clusters(brokers) {
  if (brokers.length === 0) {
    return [note("No broker has registered. Start one with ", code("mqbroker -n HOST:PORT"), ", naming this server.")];
  }
  const mastered = new Set(brokers.filter((b) => b.id === 0).map((b) => b.group));
  const byCluster = Map.groupBy(brokers, (b) => b.cluster);
  return [...byCluster.keys()].sort().flatMap((name) => {
    const rows = byCluster.get(name).map((b, i, all) => [
      all[i - 1]?.group === b.group ? "" : [b.group, mastered.has(b.group) ? "" : toned("bad", "  no master")],
      [role(b.id), b.provisional ? toned("warn", "  provisional") : ""],
      code(b.addr),
      heartbeat(b),
    ]);
    return [element("h3", {}, name), ...table(["Group", "Role", "Address", "Heartbeat"], rows)];
  });
}

const LASTING_NANOS = 5e9;

export function peers(all, kv) {
  const differs = (what, nanos) => nanos >= LASTING_NANOS && `${what} for ${Math.floor(nanos / 1e9)} s`;
  const rows = all.map((p) => [
    code(p.addr),
    toned(p.error ? "bad" : "good", p.state),
    kv?.leader === (p.state === "self" ? "self" : p.addr) ? "KV leader" : "",
    toned("warn", [p.error, differs("other routes", p.routesDifferForNanos), differs("other KV", p.kvDiffersForNanos)].filter(Boolean).join("; ")),
  ]);
  return [...table(["Address", "State", "Role", "Problem"], rows), ...(kv?.problem ? [note(toned("bad", `KV: ${kv.problem}`))] : [])];
}

export function controller({ leader, raft, groups, elections }) {
  const id = (n) => String(n || "none");
  return [
    note(leader.id ? ["Leader: ", code(`${leader.id} at ${leader.addr}`)] : "", toned("bad", raft?.problem ? `  ${raft.problem}` : "")),
    ...table(["Group", "Master", "Epoch", "In sync", "Failover"], groups.map((g) => [
      g.name, id(g.masterId), String(g.masterEpoch), g.set.join(", "), g.obstacle ? toned("bad", g.obstacle) : toned("good", "ready"),
    ])),
    element("h3", {}, "Elections"),
    ...table(["Time", "Group", "Master", "Reason"], elections.map((e) => [
      new Date(e.time).toLocaleString(), e.group, `${id(e.formerId)} → ${id(e.masterId)}`, [e.reason, e.unclean ? toned("bad", "  not in sync") : ""],
    ])),
  ];
}

export function history(happenings) {
  if (happenings.length === 0) {
    return [note("No broker has joined or left since this server started.")];
  }
  return table(["Time", "Event", "Group", "Role", "Address"], happenings.map(({ time, kind, reason, broker }) => [
    new Date(time).toLocaleTimeString(),
    kind === "joined" ? toned("good", kind) : toned(reason === "unregistered" ? "muted" : "bad", `${kind}: ${reason}`),
    broker.group,
    role(broker.id),
    code(broker.addr),
  ]));
}

export function choices(names, chosen, choose) {
  const button = (name) => element("button", { title: name, ariaPressed: name === chosen, onclick: () => choose(name) }, name);
  return [element("div", { className: "choices" }, names.slice(0, MAX_ROWS).map(button))];
}

export function route(topic, found) {
  const heading = element("h3", {}, "Route of ", topic);
  if (found.error) {
    return [heading, note(found.error)];
  }
  const permission = (perm) => [perm & 4 && "read", perm & 2 && "write"].filter(Boolean).join(", ") || "none";
  const members = new Map(found.groups.map((g) => [g.name, g.members]));
  return [
    heading,
    ...table(["Group", "Read queues", "Write queues", "Permission", "Brokers"], found.queues.map((q) => [
      q.group,
      String(q.readQueues),
      String(q.writeQueues),
      toned(q.perm & 2 ? "" : "warn", permission(q.perm)),
      code(members.get(q.group).map((m) => `${m.id}: ${m.addr}`).join("\n")),
    ])),
    ...(found.ordered ? [note("Ordered: ", code(found.orderConf ?? ""))] : []),
    ...(found.mappings ? [note(`Static topic, mapped on ${count(found.mappings.length, "group")}.`)] : []),
  ];
}

export function values(pairs) {
  if (pairs.length === 0) {
    return [note("This namespace has no keys.")];
  }
  const shorten = (text) => (text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text);
  return table(["Key", "Value"], pairs.map(([key, value]) => [key, code(shorten(value))]));
}
