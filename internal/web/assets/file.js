// Shows the list and the case pages of an HTML file. Their state is in the URL's fragment, so every view has its own link.
const readData = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
const data = readData("cases");
const [overview, casePage, list] = ["overview", "case", "list"].map((id) => document.getElementById(id));
const form = list.querySelector("form");
const currentParams = () => new URLSearchParams(location.hash.slice(1));

function decodeBase64(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

// Each case's markup was rendered, and escaped, by assay.
let unpacked;
function allItems() {
  return (unpacked ??= new Response(new Blob([decodeBase64(data.cases)]).stream().pipeThrough(new DecompressionStream("gzip")))
    .text().then((lines) => lines.split("\n").filter(Boolean).map((line) => JSON.parse(line))));
}

function fragmentWith(changes) {
  const next = currentParams();
  for (const [name, value] of Object.entries({ view: "list", id: "", page: "", to: "", ...changes })) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return "#" + next;
}

const inGroup = (item, group) => !group || Boolean(item.groups?.includes(group));

// Returns the items that match the search and the tag, in order. One whose id is the search comes first.
function matchingItems(items, params) {
  const search = (params.get("q") ?? "").trim();
  const words = wordsOf(search).map((word) => " " + word);
  const found = (item) => !search || item.id === search || words.length > 0 && words.every((word) => item.words.includes(word));
  const sort = params.get("sort") ?? data.worstKey;
  const [key, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  return items
    .filter((item) => inGroup(item, params.get("tag") && "tag:" + params.get("tag")) && found(item))
    .sort((a, b) => (b.id === search) - (a.id === search) || (key in b.keys) - (key in a.keys) || sign * (a.keys[key] - b.keys[key]) || 0);
}

function setOrRemoveAttribute(element, name, value) {
  if (value) element.setAttribute(name, value);
  else element.removeAttribute(name);
}

const thousands = (n) => n.toLocaleString("en");

function showList(params, matching, items) {
  const page = Math.max(1, parseInt(params.get("page"), 10) || 1);
  const first = (page - 1) * data.pageSize;
  const shown = items.slice(first, first + data.pageSize);
  list.querySelector("tbody").innerHTML = shown.map((item) => item.row).join("");
  list.querySelectorAll("tbody a").forEach((link, i) => { link.href = fragmentWith({ id: shown[i].id }); });
  const [from, to, total] = [first + 1, first + shown.length, items.length].map(thousands);
  list.querySelector("[role=status]").textContent = shown.length ? `${from}–${to} of ${total}` : "Nothing matches.";
  Object.assign(list.querySelector("[rel=prev]"), { hidden: page === 1, href: fragmentWith({ page: page - 1 }) });
  Object.assign(list.querySelector("[rel=next]"), { hidden: first + data.pageSize >= items.length, href: fragmentWith({ page: page + 1 }) });
  for (const name of ["show", "sort"]) {
    for (const link of list.querySelectorAll(`[data-${name}]`)) {
      link.href = fragmentWith({ [name]: link.dataset[name] });
      setOrRemoveAttribute(link, "aria-current", link.dataset[name] === (params.get(name) ?? ""));
    }
  }
  for (const link of list.querySelectorAll("[data-show]")) {
    link.querySelector("small").textContent = thousands(matching.filter((item) => inGroup(item, link.dataset.show)).length);
  }
  for (const link of list.querySelectorAll("[data-column]")) {
    const name = link.dataset.column;
    const direction = { [name]: "ascending", ["-" + name]: "descending" }[params.get("sort")];
    link.href = fragmentWith({ sort: direction === "ascending" ? "-" + name : name });
    setOrRemoveAttribute(link.parentElement, "aria-sort", direction);
  }
  for (const field of form.querySelectorAll("[name]")) field.value = params.get(field.name) ?? "";
  return shown;
}

// The file holds each attachment once, however many cases have it.
function showAttachments() {
  for (const figure of casePage.querySelectorAll("[data-attachment]")) {
    const attachment = readData("attachment-" + figure.dataset.attachment);
    const content = figure.querySelector("img, a");
    if (!attachment) content.remove();
    else if (content.tagName === "IMG") content.src = `data:${attachment.type};base64,${attachment.data}`;
    else content.href = URL.createObjectURL(new Blob([decodeBase64(attachment.data)], { type: attachment.type }));
    figure.querySelector(".absent").hidden = Boolean(attachment);
  }
}

function goTo(anchor) {
  const target = document.getElementById(anchor);
  if (!target) return;
  target.closest("details")?.setAttribute("open", "");
  target.scrollIntoView();
}

// The fragment holds the file's state, so a link within a case's page names its target in the parameter "to".
function linkToSteps(params) {
  for (const link of casePage.querySelectorAll("a.jump")) {
    const to = link.hash.slice(1);
    link.href = fragmentWith({ id: params.get("id"), to });
    link.addEventListener("click", () => goTo(to)); // A second click changes no fragment.
  }
}

function linkToNeighbours(item, items) {
  const rank = items.indexOf(item), nav = casePage.querySelector("nav");
  casePage.querySelector(".back").href = fragmentWith({ page: rank >= data.pageSize && Math.floor(rank / data.pageSize) + 1 });
  if (rank < 0) return nav.remove();
  nav.querySelector("span").textContent = `${thousands(rank + 1)} of ${thousands(items.length)}`;
  for (const [rel, neighbour] of [["prev", items[rank - 1]], ["next", items[rank + 1]]]) {
    Object.assign(nav.querySelector(`[rel=${rel}]`), { hidden: !neighbour, href: fragmentWith({ id: neighbour?.id }) });
  }
}

// The list opens at the row of the case that was read last.
let lastRead;

async function show() {
  const all = await allItems();
  const params = currentParams();
  const matching = matchingItems(all, params), items = matching.filter((item) => inGroup(item, params.get("show")));
  const item = all.find(({ id }) => id === params.get("id"));
  overview.hidden = Boolean(item);
  casePage.hidden = !item;
  if (item) {
    casePage.innerHTML = item.page;
    showAttachments();
    linkToNeighbours(item, items);
    casePage.querySelector("h1").focus();
    scrollTo(0, 0);
    linkToSteps(params);
    goTo(params.get("to"));
  } else {
    const shown = showList(params, matching, items), row = list.querySelectorAll("tbody a")[shown.indexOf(lastRead)];
    if (params.has("view")) (row ?? list).scrollIntoView({ block: row ? "center" : "start" });
    row?.focus({ preventScroll: true });
  }
  lastRead = item;
}

for (const type of ["submit", "change"]) {
  form.addEventListener(type, (event) => {
    event.preventDefault();
    location.hash = fragmentWith(Object.fromEntries(new FormData(form)));
    if (type === "submit") document.activeElement.blur(); // so that the next key is a shortcut again
  });
}
addEventListener("hashchange", show);
if (location.hash) show();
