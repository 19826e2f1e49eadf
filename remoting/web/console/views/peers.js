import { address, html, note, number, refusal, Table, toned } from "../parts.js";
import { Problem } from "./problems.js";

const LASTING_NANOS = 5e9;

function problems(peer) {
  const differs = (what, nanos) => nanos >= LASTING_NANOS && `${what} for ${Math.floor(nanos / 1e9)} s`;
  return [peer.error, differs("other routes", peer.routesDifferForNanos), differs("other KV", peer.kvDiffersForNanos)]
    .filter(Boolean).join("; ");
}

export default {
  title: "Peers",
  load: (ask) => ask("peers"),
  draw(status, _, overview) {
    const summary = (peer) => overview.servers.find((s) => s.addr === peer.addr && !s.error);
    const secondHand = overview.problems.find((p) => p.kind === "second-hand");
    return refusal(status) || html`
      <section id="peers">
        <h2>Peers</h2>
        <${Table} rows=${status.peers} keyOf=${(p) => p.addr}
          empty="This server has none. The setting peers makes several act as one." columns=${{
          Address: (p) => address(p.addr),
          State: (p) => toned(p.error ? "bad whole" : "good whole", p.state),
          KV: status.kv && ((p) => toned("whole", summary(p)?.kv)),
          "Brokers that it hears": (p) => summary(p) && number(summary(p).brokers),
          Problem: (p) => problems(p) && toned("warn", problems(p)),
        }} />
        ${status.kv?.problem && html`<p class="bad">KV: ${status.kv.problem}</p>`}
      </section>
      ${overview.hasPeers && html`
        <section id="second-hand">
          <h2>Second-hand brokers</h2>
          ${secondHand ? html`<ul class="problems"><${Problem} problem=${secondHand} overview=${overview} /></ul>`
            : note("There are none: each server that answers hears all of its brokers itself.")}
        </section>`}`;
  },
};
