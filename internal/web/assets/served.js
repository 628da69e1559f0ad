// A second key, pressed before the next page has loaded, would replace the label just given. The wait is short, so that a form
// works again once its sending has been stopped.
let sentAt = -Infinity;
addEventListener("pageshow", () => { sentAt = -Infinity; });
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (performance.now() - sentAt < 1500) event.preventDefault();
  else sentAt = performance.now();
});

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
    if (main.querySelector("input:focus, select:focus") || !getSelection().isCollapsed) main.dataset.delay = 1;
    else main.replaceWith(next);
  } catch {
    main.dataset.delay = 5; // The server may be restarting.
  }
  update();
}
update();
