import { address, html, refusal, Table, toned } from "../parts.js";

const LASTING_NANOS = 5e9;

function problems(peer) {
  const differs = (what, nanos) => nanos >= LASTING_NANOS && `${what} for ${Math.floor(nanos / 1e9)} s`;
  return [peer.error, differs("other routes", peer.routesDifferForNanos), differs("other KV", peer.kvDiffersForNanos)]
    .filter(Boolean).join("; ");
}

export default {
  title: "Peers",
  load: (ask) => ask("peers"),
  draw: (status) => refusal(status) || html`
    <section id="peers">
      <h2>Peers</h2>
      <${Table} rows=${status.peers} keyOf=${(p) => p.addr}
        empty="This server has none. The setting peers makes several act as one." columns=${{
        Address: (p) => address(p.addr),
        State: (p) => toned(p.error ? "bad" : "good", p.state),
        Role: (p) => status.kv?.leader === (p.state === "self" ? "self" : p.addr) && "KV leader",
        Problem: (p) => problems(p) && toned("warn", problems(p)),
      }} />
      ${status.kv?.problem && html`<p class="bad">KV: ${status.kv.problem}</p>`}
    </section>`,
};
