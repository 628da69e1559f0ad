// Shows the list and the case pages of an HTML file. Their state is in the URL's fragment, so every view has its own link.
const data = JSON.parse(document.getElementById("cases").textContent);
const [overview, casePage, list] = ["overview", "case", "list"].map((id) => document.getElementById(id));
const form = list.querySelector("form");
const currentParams = () => new URLSearchParams(location.hash.slice(1));
data.items.forEach((item, position) => { item.position = position; });

const decodeBase64 = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

// The markup was rendered, and escaped, by assay.
let unpacked;
function markup() {
  return (unpacked ??= new Response(new Blob([decodeBase64(data.markup)]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
}

function fragmentWith(changes) {
  const next = currentParams();
  for (const [name, value] of Object.entries({ view: "list", id: "", page: "", to: "", ...changes })) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return "#" + next;
}

function matchingItems(params) {
  const words = (params.get("q") ?? "").normalize("NFKC").toLowerCase().split(/\s+/);
  const groups = [params.get("show"), params.get("tag") && "tag:" + params.get("tag")].filter(Boolean);
  const sort = params.get("sort") ?? data.worstKey;
  const [key, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  return data.items
    .filter((item) => groups.every((group) => item.groups?.includes(group)) && words.every((word) => item.text.includes(word)))
    .sort((a, b) => (key in b.keys) - (key in a.keys) || sign * (a.keys[key] - b.keys[key]) || 0);
}

function setOrRemoveAttribute(element, name, value) {
  if (value) element.setAttribute(name, value);
  else element.removeAttribute(name);
}

function showList(params, html) {
  const items = matchingItems(params);
  const page = Math.max(1, parseInt(params.get("page"), 10) || 1);
  const first = (page - 1) * data.pageSize;
  const shown = items.slice(first, first + data.pageSize);
  list.querySelector("tbody").innerHTML = shown.map((item) => html[item.position][0]).join("");
  list.querySelectorAll("tbody a").forEach((link, i) => { link.href = fragmentWith({ id: shown[i].id, page: params.get("page") }); });
  const [from, to, total] = [first + 1, first + shown.length, items.length].map((n) => n.toLocaleString("en"));
  list.querySelector("[role=status]").textContent = shown.length ? `${from}–${to} of ${total}` : "Nothing matches.";
  Object.assign(list.querySelector("[rel=prev]"), { hidden: page === 1, href: fragmentWith({ page: page - 1 }) });
  Object.assign(list.querySelector("[rel=next]"), { hidden: first + data.pageSize >= items.length, href: fragmentWith({ page: page + 1 }) });
  for (const name of ["show", "sort"]) {
    for (const link of list.querySelectorAll(`[data-${name}]`)) {
      link.href = fragmentWith({ [name]: link.dataset[name] });
      setOrRemoveAttribute(link, "aria-current", link.dataset[name] === (params.get(name) ?? ""));
    }
  }
  for (const link of list.querySelectorAll("[data-column]")) {
    const name = link.dataset.column;
    const direction = { [name]: "ascending", ["-" + name]: "descending" }[params.get("sort")];
    link.href = fragmentWith({ sort: direction === "ascending" ? "-" + name : name });
    setOrRemoveAttribute(link.parentElement, "aria-sort", direction);
  }
  for (const field of form.querySelectorAll("[name]")) field.value = params.get(field.name) ?? "";
}

// The file holds each attachment once, however many cases have it.
function showAttachments() {
  for (const figure of casePage.querySelectorAll("[data-attachment]")) {
    const attachment = data.attachments[figure.dataset.attachment];
    const content = figure.querySelector("img, a");
    if (!attachment) content.remove();
    else if (content.tagName === "IMG") content.src = `data:${attachment.type};base64,${attachment.data}`;
    else content.href = attachment.url ??= URL.createObjectURL(new Blob([decodeBase64(attachment.data)], { type: attachment.type }));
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
    link.href = fragmentWith({ id: params.get("id"), page: params.get("page"), to });
    link.addEventListener("click", () => goTo(to)); // A second click changes no fragment.
  }
}

async function show() {
  const html = await markup();
  const params = currentParams();
  const item = data.items.find(({ id }) => id === params.get("id"));
  overview.hidden = Boolean(item);
  casePage.hidden = !item;
  if (item) {
    casePage.innerHTML = html[item.position][1];
    showAttachments();
    casePage.querySelector(".back").href = fragmentWith({ page: params.get("page") });
    casePage.querySelector("h1").focus();
    scrollTo(0, 0);
    linkToSteps(params);
    goTo(params.get("to"));
    return;
  }
  showList(params, html);
  if (params.has("view")) list.scrollIntoView();
}

for (const type of ["submit", "change"]) {
  form.addEventListener(type, (event) => {
    event.preventDefault();
    location.hash = fragmentWith(Object.fromEntries(new FormData(form)));
  });
}
addEventListener("hashchange", show);
if (location.hash) show();
