// Stores unsaved input in sessionStorage, to restore it after a timeout or a reload. The computer may be shared, so
// entries are encrypted with a key that is never stored and is served only in the same user's page. Invitation pages
// set `data-persistent` to use localStorage, because a respondent may close the tab while offline.
const draftStorage = (() => {
  const { draftKey, owner, scope, persistent } = document.currentScript.dataset;
  const getStorage = () => (persistent === undefined ? sessionStorage : localStorage);
  const keyBytes = Uint8Array.from(draftKey.match(/../g), (pair) => parseInt(pair, 16));
  const importKey = () => crypto.subtle.importKey("raw", keyBytes, "AES-GCM", false, ["encrypt", "decrypt"]);
  const storageKey = `unsaved ${owner} ${scope || location.pathname}`;
  let queue = Promise.resolve();

  // Operations are serialized because encryption is asynchronous. Errors are ignored: storage may be disabled.
  const enqueue = (operation) => (queue = queue.then(operation).catch(() => []));

  async function writeEntries(entries) {
    if (!entries.length) return getStorage().removeItem(storageKey);
    const iv = crypto.getRandomValues(new Uint8Array(12));
    const plaintext = new TextEncoder().encode(JSON.stringify(entries));
    const ciphertext = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, await importKey(), plaintext);
    getStorage().setItem(storageKey, JSON.stringify([[...iv], [...new Uint8Array(ciphertext)]]));
  }

  async function readEntries() {
    if (!getStorage().getItem(storageKey)) return [];
    const [iv, ciphertext] = JSON.parse(getStorage().getItem(storageKey)).map((bytes) => Uint8Array.from(bytes));
    return JSON.parse(new TextDecoder().decode(await crypto.subtle.decrypt({ name: "AES-GCM", iv }, await importKey(), ciphertext)));
  }

  return {
    write: (entries) => enqueue(() => writeEntries(entries)),
    read: () => enqueue(readEntries),
    update: (transform) => enqueue(async () => writeEntries(transform(await readEntries().catch(() => [])))),
    waitUntilIdle: () => queue,
  };
})();
