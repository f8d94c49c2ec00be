// Where the page is (kept in the URL's fragment, so that it can be shared) and what it reads.

const saved = JSON.parse(byId("saved").textContent);
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const parameters = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));

/** The fragment of another panel, in the same network and neighbourhood. */
function fragment(panel) {
  const { network, focus } = place();
  return `#${parameters({ network, focus, ...panel })}`;
}

const go = (panel) => location.assign(fragment(panel));
const link = (panel, ...children) => h("a", { href: fragment(panel) }, children);
const streamLink = (stream) => link({ stream }, stream);
const pairKey = ({ source, target }) => JSON.stringify([source, target]);
const apiUrl = (path, query) =>
  `api/v1/${path}?${parameters({ network: place().network, ...query })}`;

/** One document of the API. A saved page carries the answers that it can give. */
async function read(path, query = {}) {
  if (saved) {
    const asked = String(parameters(query));
    const answer = saved.find(
      (one) => one.path === path && String(parameters(one.query)) === asked,
    );
    if (!answer)
      throw new Error(
        "This answer was not saved with the page. The daemon's page can work it out.",
      );
    if (answer.body.detail) throw new Error(answer.body.detail);
    return answer.body;
  }
  // An address that holds a password may be opened, but not fetched.
  const url = new URL(apiUrl(path, query), location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(60_000) }).catch(() => {
    throw new Error("streamd does not answer.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `streamd answered ${response.status}.`);
}

/** A part of a panel that shows one document. `load` is skipped while its last call runs. */
function remote(render) {
  const element = h("div", note("Working…"));
  let loading = false;
  async function load(path, query) {
    if (loading) return;
    loading = true;
    try {
      fill(element, render(await read(path, query)));
    } catch (error) {
      fill(element, note(error.message));
    }
    loading = false;
  }
  return { element, load };
}
