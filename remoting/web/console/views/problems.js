import { exactly, linkTo, pageOf } from "../location.js";
import { Command, copyable, count, html, name, note, number, refusal, toned, Toolbar } from "../parts.js";
import { Trail } from "./audit.js";

// These kinds are about a server, a node or a broker that is not in the routes, so no search would find it.
const UNLISTED = /^(controller-|broker-(refused|denied|outranked))/;

function Case({ found, problem, overview }) {
  const { subject, detail, command, seenBy } = found;
  const isGroupOrBroker = problem.view !== "peers" && !UNLISTED.test(problem.kind);
  const view = problem.view === "brokers" && !isGroupOrBroker ? undefined : problem.view;
  const isOnThisServer = view !== "controller" || overview.hasController;
  return html`
    <li>
      ${view && isOnThisServer
        ? html`<a href=${linkTo(view, isGroupOrBroker ? exactly(subject) : {})}>${name(subject)}</a>` : name(subject)}
      ${detail && `: ${detail}`}${seenBy && toned("muted", ` (seen by ${seenBy.join(" and ")})`)}
      ${command && html`<${Command} overview=${overview} line=${command} />`}
    </li>`;
}

// The server's words have commands between backticks.
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));

export function Problem({ problem, overview, isPaged }) {
  const rest = problem.count - problem.cases.length;
  return html`
    <li class=${problem.severity}>
      <strong>${problem.text}</strong>
      <ul class="cases">
        ${problem.cases.map((found) =>
          html`<${Case} key=${found.subject} found=${found} problem=${problem} overview=${overview} />`)}
        ${rest > 0 && !isPaged &&
          html`<li><a class="more" href=${linkTo("", { kind: problem.kind })}>and ${number(rest)} more</a></li>`}
      </ul>
      ${note(withCode(problem.remedy))}
    </li>`;
}

function OneKind({ problem, query, overview }) {
  return html`
    <section id="cases">
      <h2><a href="#/">Now</a> / ${problem.kind}</h2>
      <${Toolbar} label="Search these cases" query=${query} total=${problem.count} />
      ${refusal(problem) || (problem.count === 0
        ? note(query.search ? "No case matches." : "There is no such case now.")
        : html`<ul class="problems"><${Problem} problem=${problem} overview=${overview} isPaged /></ul>`)}
    </section>`;
}

function Verdict({ overview: { verdict, spareServers, limit } }) {
  const [tone, text] = {
    healthy: ["good", "Healthy."], warning: ["warn", "It works, with warnings."],
    failure: ["bad", "Something has failed."],
  }[verdict];
  const spare = count(spareServers, "server");
  return html`<p id="verdict" class="verdict">${toned(tone, text)} The set can lose ${spare}, since ${limit}.</p>`;
}

function Strangers({ strangers }) {
  return strangers.length > 0 && html`
    <section id="strangers">
      <h2>Refused in the last five minutes</h2>
      ${note("If a caller is yours, put its line in the settings and restart. " +
        "For several, join their addresses in one line.")}
      <ul class="problems">${strangers.map(({ why, line }) => html`
        <li key=${why}><strong>${why}</strong>${line && copyable(line)}</li>`)}
      </ul>
    </section>`;
}

export function Start({ overview }) {
  return html`
    ${note(overview.address ? "No broker is registered. Start one, and then list it:" : "No broker is registered.")}
    <${Command} overview=${overview} line="mqbroker" />
    <${Command} overview=${overview} line="namesrv brokers" />`;
}

export default {
  title: "Now",
  load: async (ask, query) => (query.kind
    ? { problem: await ask(`health/${encodeURIComponent(query.kind)}`, pageOf(query)) }
    : { trail: await ask("audit", { limit: 8, servers: "all" }) }),
  draw: ({ problem, trail }, query, overview) => (problem
    ? html`<${OneKind} problem=${problem} query=${query} overview=${overview} />` : html`
    <section id="problems">
      <h2>The health of ${overview.hasPeers ? "the whole set" : "this server"}</h2>
      <${Verdict} overview=${overview} />
      <ul class="problems">${overview.problems.map((p) =>
        html`<${Problem} key=${p.kind} problem=${p} overview=${overview} />`)}</ul>
    </section>
    <${Strangers} strangers=${overview.strangers} />
    <section id="summary">
      <h2>This server routes</h2>
      <p class="totals">
        <a href="#/brokers">${count(overview.groups, "group")}</a>
        <a href="#/brokers">${count(overview.brokers, "broker")}</a>
        <a href="#/topics">${count(overview.topics, "topic")}</a>
      </p>
      ${overview.brokers === 0 && html`<${Start} overview=${overview} />`}
    </section>
    <section>
      <h2>Lately</h2>
      ${refusal(trail) || html`<${Trail} trail=${trail} />`}
    </section>`),
};
