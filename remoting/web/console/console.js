// Keeps the page in step with the server.

import * as views from "./views.js";

const PAGE_SIZE = 18;
const POLL_MILLIS = 1000; // Heartbeats are not events, so an event stream would not do.

const chosen = { offset: 0, topic: null, namespace: null };
const shown = new Map();
const byId = (id) => document.getElementById(id);

async function get(path, query = {}) {
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(10000) });
  return response.json();
}

async function need(path, query) {
  const body = await get(path, query);
  if (body.error) {
    throw new Error(body.error);
  }
  return body;
}

// Leaves a panel alone unless its data has changed, to keep focus and selection.
function show(id, data, render) {
  const fingerprint = JSON.stringify(data);
  if (shown.get(id) !== fingerprint) {
    shown.set(id, fingerprint);
    byId(id).replaceChildren(...render());
  }
}

function choose(change) {
  Object.assign(chosen, change);
  refresh();
}

async function showBrokers() {
  const [{ brokers }, { history }, { total }] = await Promise.all([need("brokers"), need("history"), need("topics", { limit: 0 })]);
  const distinct = (key) => new Set(brokers.map((b) => b[key])).size;
  const totals = { cluster: distinct("cluster"), group: distinct("group"), broker: brokers.length, topic: total };
  byId("summary").textContent = Object.entries(totals).map(([noun, n]) => views.count(n, noun)).join(" · ");
  show("clusters", brokers, () => views.clusters(brokers));
  show("history", history, () => views.history(history));
}

async function showPeers() {
  const { peers, kv } = await need("peers");
  byId("replicas").hidden = peers.length === 0;
  show("peers", [peers, kv], () => views.peers(peers, kv));
}

let mayHaveController = true;

async function showController() {
  const status = mayHaveController ? await get("controller") : {};
  mayHaveController &&= status.error !== "the controller is off";
  byId("controlled").hidden = !status.groups;
  if (status.groups) {
    show("controller", status, () => views.controller(status));
  }
}

async function showTopics() {
  const search = byId("search").value.trim();
  const { topics, total, offset } = await need("topics", { search, offset: chosen.offset, limit: PAGE_SIZE });
  if (topics.length === 0 && offset > 0) {
    return choose({ offset: 0 });
  }
  byId("range").textContent = total ? `${offset + 1}–${offset + topics.length} of ${total.toLocaleString("en")}` : "";
  byId("previous").disabled = offset === 0;
  byId("next").disabled = offset + topics.length >= total;
  const topic = chosen.topic ?? topics[0];
  show("topics", [topics, topic, search], () => (total
    ? views.choices(topics, topic, (name) => choose({ topic: name }))
    : [views.note(search ? "No topic matches." : "No topics yet. They appear when a master broker registers.")]));
  const route = topic === undefined ? null : await get(`topics/${encodeURIComponent(topic)}`);
  show("route", [topic, route], () => (route ? views.route(topic, route) : []));
}

async function showKV() {
  const { namespaces } = await need("namespaces");
  const namespace = namespaces.includes(chosen.namespace) ? chosen.namespace : namespaces[0];
  show("namespaces", [namespaces, namespace], () => (namespaces.length
    ? views.choices(namespaces, namespace, (name) => choose({ namespace: name }))
    : [views.note("Nothing is stored. Add a value with ", views.element("code", {}, "namesrv kv put NAMESPACE KEY VALUE"), ".")]));
  const pairs = namespace === undefined ? null : Object.entries((await need("kv", { namespace })).namespaces[namespace]);
  show("values", pairs, () => (pairs ? views.values(pairs) : []));
}

// One refresh runs at a time, so that an old reply never replaces a newer one.
let running = false;
let wanted = false;

async function refresh() {
  wanted = true;
  if (running) {
    return;
  }
  running = true;
  while (wanted) {
    wanted = false;
    const results = await Promise.allSettled([showBrokers(), showPeers(), showController(), showTopics(), showKV()]);
    const failure = results.find((result) => result.status === "rejected");
    byId("status").className = failure ? "bad" : "good";
    byId("status").textContent = failure ? `● out of date: ${failure.reason.message}` : "● live";
  }
  running = false;
}

byId("search").oninput = () => choose({ offset: 0, topic: null });
byId("previous").onclick = () => choose({ offset: Math.max(0, chosen.offset - PAGE_SIZE) });
byId("next").onclick = () => choose({ offset: chosen.offset + PAGE_SIZE });

setInterval(() => document.hidden || refresh(), POLL_MILLIS);
refresh();
