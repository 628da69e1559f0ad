// A second key, pressed before the next page has loaded, would replace the label just given. The wait is short, so that a form
// works again once its sending has been stopped.
let sentAt = -Infinity;
addEventListener("pageshow", () => { sentAt = -Infinity; });
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (performance.now() - sentAt < 1500) event.preventDefault();
  else sentAt = performance.now();
});

// Moving the list would take the focus from its search box, so everything else moves.
function replaceAroundList(main, next) {
  const list = main.querySelector("#list"), parts = [...next.querySelector(".stack").children];
  const at = parts.findIndex((part) => part.id === "list");
  for (const part of [...list.parentElement.children]) if (part !== list) part.remove();
  list.before(...parts.slice(0, at));
  list.after(...parts.slice(at + 1));
}

// While the page has data-update, its content is replaced with that of this address. What the reader is using is left alone.
async function update() {
  const main = document.querySelector("main");
  const { update: address, delay } = main.dataset;
  if (!address) return;
  await new Promise((done) => setTimeout(done, 1000 * delay));
  try {
    const response = await fetch(address);
    if (response.redirected) return location.reload(); // to sign in
    const next = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
    const inUse = [...main.querySelectorAll("#list input, #list select")].some((e) => e.matches(":focus") || e.value !== (e.defaultValue ?? e.value));
    const checked = [...main.querySelectorAll("[type=radio]:checked")].some((e) => !e.defaultChecked);
    if (checked || !getSelection().isCollapsed) main.dataset.delay = 1;
    else if (inUse && next.querySelector("#list")) replaceAroundList(main, next);
    else main.replaceWith(next);
  } catch {
    main.dataset.delay = 5; // The server may be restarting.
  }
  update();
}
update();
