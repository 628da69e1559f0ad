// The file's list and its cases. Their state is in the fragment, so every view has its own address.
const data = JSON.parse(document.getElementById("cases").textContent);
const [overview, single, list] = ["overview", "case", "list"].map((id) => document.getElementById(id));
const form = list.querySelector("form");
const state = () => new URLSearchParams(location.hash.slice(1));
data.items.forEach((item, position) => { item.position = position; });

const bytes = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

// The markup was rendered, and escaped, by assay.
let unpacked;
function markup() {
  return (unpacked ??= new Response(new Blob([bytes(data.markup)]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
}

function address(changes) {
  const next = state();
  for (const [name, value] of Object.entries({ view: "list", id: "", page: "", ...changes })) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return "#" + next;
}

function selected(now) {
  const words = (now.get("q") ?? "").normalize("NFKC").toLowerCase().split(/\s+/);
  const groups = [now.get("show"), now.get("tag") && "tag:" + now.get("tag")].filter(Boolean);
  const sort = now.get("sort") ?? data.worstKey;
  const [key, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  return data.items
    .filter((item) => groups.every((group) => item.groups?.includes(group)) && words.every((word) => item.text.includes(word)))
    .sort((a, b) => (key in b.keys) - (key in a.keys) || sign * (a.keys[key] - b.keys[key]) || 0);
}

function mark(element, name, value) {
  if (value) element.setAttribute(name, value);
  else element.removeAttribute(name);
}

function showList(now, html) {
  const items = selected(now);
  const page = Math.max(1, parseInt(now.get("page"), 10) || 1);
  const first = (page - 1) * data.pageSize;
  const shown = items.slice(first, first + data.pageSize);
  list.querySelector("tbody").innerHTML = shown.map((item) => html[item.position][0]).join("");
  list.querySelectorAll("tbody a").forEach((link, i) => { link.href = address({ id: shown[i].id, page: now.get("page") }); });
  const [from, to, total] = [first + 1, first + shown.length, items.length].map((n) => n.toLocaleString("en"));
  list.querySelector("[role=status]").textContent = shown.length ? `${from}–${to} of ${total}` : "Nothing matches.";
  Object.assign(list.querySelector("[rel=prev]"), { hidden: page === 1, href: address({ page: page - 1 }) });
  Object.assign(list.querySelector("[rel=next]"), { hidden: first + data.pageSize >= items.length, href: address({ page: page + 1 }) });
  for (const name of ["show", "sort"]) {
    for (const link of list.querySelectorAll(`[data-${name}]`)) {
      link.href = address({ [name]: link.dataset[name] });
      mark(link, "aria-current", link.dataset[name] === (now.get(name) ?? ""));
    }
  }
  for (const link of list.querySelectorAll("[data-column]")) {
    const name = link.dataset.column;
    const direction = { [name]: "ascending", ["-" + name]: "descending" }[now.get("sort")];
    link.href = address({ sort: direction === "ascending" ? "-" + name : name });
    mark(link.parentElement, "aria-sort", direction);
  }
  for (const field of form.querySelectorAll("[name]")) field.value = now.get(field.name) ?? "";
}

// The file holds each attachment once, however many cases have it.
function showAttachments() {
  for (const figure of single.querySelectorAll("[data-attachment]")) {
    const held = data.attachments[figure.dataset.attachment];
    const content = figure.querySelector("img, a");
    if (!held) content.remove();
    else if (content.tagName === "IMG") content.src = `data:${held.type};base64,${held.data}`;
    else content.href = held.url ??= URL.createObjectURL(new Blob([bytes(held.data)], { type: held.type }));
    figure.querySelector(".absent").hidden = Boolean(held);
  }
}

async function show() {
  const html = await markup();
  const now = state();
  const item = data.items.find(({ id }) => id === now.get("id"));
  overview.hidden = Boolean(item);
  single.hidden = !item;
  if (item) {
    single.innerHTML = html[item.position][1];
    showAttachments();
    single.querySelector(".back").href = address({ page: now.get("page") });
    single.querySelector("h1").focus();
    scrollTo(0, 0);
    return;
  }
  showList(now, html);
  if (now.has("view")) list.scrollIntoView();
}

for (const type of ["submit", "change"]) {
  form.addEventListener(type, (event) => {
    event.preventDefault();
    location.hash = address(Object.fromEntries(new FormData(form)));
  });
}
addEventListener("hashchange", show);
if (location.hash) show();
