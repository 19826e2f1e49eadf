// Draws the view that the URL names, and keeps it in step with the server.
// A view is { title, load(ask, query, overview), draw(data, query, overview) }.

import { get, OutOfTouch } from "./api.js";
import { here } from "./location.js";
import { html, note, render, time } from "./parts.js";
import audit from "./views/audit.js";
import brokers from "./views/brokers.js";
import { clients, missing } from "./views/clients.js";
import controller from "./views/controller.js";
import kv from "./views/kv.js";
import peers from "./views/peers.js";
import problems from "./views/problems.js";
import topics from "./views/topics.js";

const POLL_MILLIS = 1000; // Heartbeats are not events, so an event stream would not do.
const PATIENCE_MILLIS = 2000;

const views = new Map(
  Object.entries({ "": problems, brokers, topics, kv, clients, missing, audit, peers, controller }));
const unknown = { title: "Not found", load: async () => ({}), draw: () => html`<p>The console has no such page.</p>` };

let shown = {}; // The last that has loaded: overview, view, query, data and at.
let trouble = ""; // Why that is out of date.
let loading = null;

async function refresh() {
  loading?.abort();
  const mine = (loading = new AbortController());
  const { name, query } = here();
  const view = views.get(name) ?? unknown;
  const late = setTimeout(() => report("The server is not answering."), PATIENCE_MILLIS);
  const report = (text) => {
    if (loading === mine) {
      trouble = text;
      draw();
    }
  };
  try {
    const ask = (path, parameters) => get(path, parameters, mine.signal);
    const overview = await ask("overview");
    if (overview.error) {
      throw new OutOfTouch(`The server says: ${overview.error}.`);
    }
    const data = await view.load(ask, query, overview);
    if (loading === mine) {
      shown = { overview, view, query, data, at: new Date() };
    }
    report("");
  } catch (failure) {
    report(failure instanceof OutOfTouch ? failure.message : "This page cannot be shown.");
  } finally {
    clearTimeout(late);
    loading = loading === mine ? null : loading;
  }
}

function Status({ overview }) {
  const count = overview?.problems.length;
  if (trouble || !overview) {
    return html`<span class=${trouble ? "bad" : "muted"}>${trouble ? "● out of date" : "connecting…"}</span>`;
  }
  if (overview.notReady) {
    return html`<a class="bad" href="#/">● not ready</a>`;
  }
  const tone = overview.verdict === "failure" ? "bad" : "warn";
  return count ? html`<a class=${tone} href="#/">● ${count} to look at</a>`
    : html`<span class="good">● healthy</span>`;
}

// While the server is out of touch, the page stays as it was loaded. Its controls are locked, or they would
// claim a choice that the data does not follow.
function Content({ view, query }) {
  const isLoaded = shown.view === view;
  if (!trouble) {
    return isLoaded ? view.draw(shown.data, query, shown.overview) : note("Loading…");
  }
  return isLoaded ? view.draw(shown.data, shown.query, shown.overview) : note("This page has not been loaded.");
}

function draw() {
  const { name, query } = here();
  const view = views.get(name) ?? unknown;
  const { overview, at } = shown;
  const listed = [...views].filter(([key]) => key !== "controller" || overview?.hasController);
  document.title = `${view.title} · namesrv ${overview?.address ?? ""}`;
  render(html`
    <div class="top">
      <header>
        <h1><img src="icon.svg" alt="" width="22" height="22" /> namesrv</h1>
        <p id="server" class="muted"><code>${overview?.address}</code> ${overview?.version}</p>
        <p id="status"><${Status} overview=${overview} /></p>
      </header>
      <p id="notice" role="alert" hidden=${!trouble}>${trouble} ${at && html`What you see is from ${time(at)}.`}</p>
    </div>
    <nav>${listed.map(([key, v]) =>
      html`<a key=${key} href="#/${key}" aria-current=${v === view ? "page" : null}>${v.title}</a>`)}</nav>
    <main key=${name} class=${trouble ? "stale" : ""}>
      <fieldset disabled=${!!trouble} onClickCapture=${(event) => trouble && event.preventDefault()}>
        <${Content} view=${view} query=${query} />
      </fieldset>
    </main>`, document.getElementById("console"));
}

addEventListener("hashchange", () => {
  draw();
  refresh();
});
setInterval(() => document.hidden || loading || refresh(), POLL_MILLIS);
draw();
refresh();
