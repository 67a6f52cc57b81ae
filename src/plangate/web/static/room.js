// The server writes all of the HTML, escaped. This only fetches it, puts it in place, and sends forms.
"use strict";

const root = document.documentElement;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const served = new Map(); // each region's HTML as the server last wrote it
const LOST = "There was no answer. Check that plangate is still running in its terminal.";

if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (wanted === system) {
    delete localStorage.theme;
    delete root.dataset.theme;
  } else localStorage.theme = root.dataset.theme = wanted;
}

function age(moment) {
  const minutes = Math.floor((Date.now() - moment) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

function showTimes(within = document) {
  for (const time of all("time", within)) {
    const moment = new Date(time.dateTime);
    time.textContent = time.dataset.show === "age" ? age(moment) : moment.toTimeString().slice(0, 8);
    time.title = moment.toString();
  }
}

// A part of a page, or the server's reason for refusing it.
async function part(url) {
  try {
    const response = await fetch(url, { headers: { "X-Part": "1" } });
    if (response.status !== 403) return await response.text();
  } catch {}
  return `<p class="notice bad">${LOST}</p>`;
}

function prepare(within) {
  showTimes(within);
  for (const place of all("[data-load]", within)) part(place.dataset.load).then((html) => (place.innerHTML = html));
  for (const form of all("[data-list]", within)) restoreFilter(form);
}

// A tab keeps each list's filter, so that it is still in force on the way back from another page.
function restoreFilter(form) {
  const kept = new URLSearchParams(sessionStorage.getItem(form.dataset.list) ?? "");
  if (!kept.get("search") && !kept.get("kind")) return;
  for (const [name, value] of kept) form.elements[name].value = value;
  search(form);
}

// Only what has changed is swapped, so a half-typed reason, a search and the scroll position all stay.
function swap(region, fresh) {
  if (served.get(region.id) === fresh.innerHTML) return;
  served.set(region.id, fresh.innerHTML);
  const opened = all("details[id][open]", region).map((each) => each.id);
  const focused = region.contains(document.activeElement) && document.activeElement;
  region.innerHTML = fresh.innerHTML;
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (focused) (document.getElementById(focused.id) ?? one("main")).focus({ preventScroll: true });
  prepare(region);
  armAfterAPause(region);
}

// A click that was meant for whatever stood there a moment ago must not land on a decision.
function armAfterAPause(region) {
  for (const button of all("button[name=approved]", region)) {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), 700);
  }
}

let refreshing = false;
let behind = false;

async function refresh() {
  behind = true;
  if (refreshing) return;
  refreshing = true;
  try {
    while (behind) {
      behind = false;
      const response = await fetch(location.pathname + location.search);
      if (!response.ok) return location.reload();
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const region of all("[data-region]")) swap(region, page.getElementById(region.id));
      if (document.title !== page.title) one("#news").textContent = document.title = page.title;
    }
  } catch {
    // The stream of events notices a lost connection, and calls again once it is back.
  } finally {
    refreshing = false;
  }
}

function showConnection(live) {
  const pill = one("#connection");
  pill.textContent = live ? "Live" : "Offline";
  pill.className = `pill dotted ${live ? "ok" : "bad"}`;
  one("#offline").hidden = live;
  root.classList.toggle("offline", !live);
}

// A browser gives one server six connections, so a tab that is out of sight gives up its stream and asks rarely.
function follow(pulse) {
  let events, timer;
  function listen() {
    events?.close();
    clearInterval(timer);
    if (document.hidden) {
      timer = setInterval(refresh, 10000);
      pulse.content = "";
      return;
    }
    events = new EventSource(pulse.dataset.events);
    events.onerror = () => {
      showConnection(false);
      pulse.content = "";
    };
    events.onmessage = ({ data }) => {
      showConnection(true);
      if (data !== pulse.content) refresh();
      pulse.content = data;
    };
  }
  document.addEventListener("visibilitychange", listen);
  listen();
}

function valuesOf(form, button) {
  const values = {};
  for (const [name, value] of new FormData(form, button)) {
    if (name === "reasons") (values.reasons ??= []).push(value);
    else if (name === "approved") values.approved = value === "true";
    else if (name === "number") values.number = Number(value);
    else values[name] = form.elements[name].type === "checkbox" ? true : value;
  }
  return values;
}

async function send(form, button) {
  const said = one(".said", form);
  if (form.ariaBusy === "true" || root.classList.contains("offline")) return;
  const body = JSON.stringify(valuesOf(form, button));
  form.ariaBusy = "true";
  button?.classList.add("pressed");
  said.replaceChildren(button?.dataset.doing ?? "");
  try {
    const response = await fetch(form.dataset.post, { method: "POST", body, headers: { "Content-Type": "application/json" } });
    if (response.status === 403) throw new Error();
    if (!response.ok) said.innerHTML = await response.text();
    else {
      said.replaceChildren();
      const next = (await response.json()).location;
      if (next) {
        form.reset();
        location.assign(next);
      } else await refresh();
      if (form.elements.approved && button.value === "true") scrollTo(0, 0); // where what follows is shown
    }
  } catch {
    said.innerHTML = `<p class="notice bad">${LOST}</p>`;
  }
  form.ariaBusy = "false";
  button?.classList.remove("pressed");
}

const filterOf = (form) => new URLSearchParams(new FormData(form));

async function search(form, start = 0) {
  const place = one("[data-found]", form.parentElement);
  const url = (place.dataset.asked = `${form.dataset.list}?${filterOf(form)}&start=${start}`);
  const html = await part(url);
  if (place.dataset.asked !== url) return; // a later search has overtaken this one
  delete place.dataset.asked;
  if (start) one("[data-end]", place).remove();
  else place.replaceChildren();
  place.insertAdjacentHTML("beforeend", html);
  if (start) all("ul", place).at(-1).focus();
  else place.scrollTop = 0;
  one("[role=status]", form).textContent = one("[data-end]", place)?.firstChild.textContent ?? "";
}

let typing;
document.addEventListener("input", ({ target }) => {
  if (!target.form?.dataset.list) return;
  sessionStorage.setItem(target.form.dataset.list, filterOf(target.form));
  clearTimeout(typing);
  typing = setTimeout(() => search(target.form), target.type === "search" ? 100 : 0);
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.dataset.post) send(event.target, event.submitter);
});

// They are added below in place, and the keyboard goes on from the last run that was shown.
function showOlderRuns(link) {
  all("#recent .run").at(-1)?.focus({ preventScroll: true });
  history.replaceState(null, "", link.href);
  refresh();
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (event.target.id === "older") {
    event.preventDefault();
    showOlderRuns(event.target);
  } else if (button?.id === "theme") switchTheme();
  else if (button?.dataset.more) search(one("[data-list]", button.closest(".card")), Number(button.dataset.more));
  else if (button?.dataset.fetch) {
    button.classList.add("pressed");
    document.getElementById(button.dataset.into).innerHTML = await part(button.dataset.fetch);
    button.classList.remove("pressed");
  }
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const deciding = target.form?.elements.approved;
  if (key === "Enter" && deciding && target.matches("input")) event.preventDefault(); // Enter decides nothing
  else if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea") && !deciding) {
    target.form.requestSubmit(one("button", target.form));
  } else if (key === "/" && !target.matches("input:not([type=radio]), textarea, select")) {
    event.preventDefault();
    one("#changes [type=search], #request")?.focus();
  }
});

document.addEventListener("DOMContentLoaded", () => {
  for (const region of all("[data-region]")) served.set(region.id, region.innerHTML);
  prepare(document);
  setInterval(showTimes, 20000);
  const pulse = one("meta[name=pulse]");
  if (pulse) follow(pulse);
});
