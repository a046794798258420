// Selects files from the picker, a directory or a drop, and previews them. The form works without this script.
(() => {
  const zone = document.querySelector(".drop-zone");
  const form = zone.closest("form");
  const { files: input, paths } = form.elements;
  const error = zone.querySelector("[data-upload-error]");
  const preview = document.querySelector("#preview");
  let previewController;

  // `selection` holds [path, file] pairs. The server strips directories from file names, so paths are posted separately.
  function selectFiles(selection) {
    previewController?.abort();
    preview?.replaceChildren();
    const bytes = selection.reduce((sum, [, file]) => sum + file.size, 0);
    const exceedsLimits = selection.length > zone.dataset.maxFiles || bytes > zone.dataset.maxBytes;
    error.textContent = exceedsLimits ? "These files are past the limits. Use Import for an archive." : "";
    const accepted = exceedsLimits ? [] : selection;
    const transfer = new DataTransfer();
    for (const [, file] of accepted) transfer.items.add(file);
    input.files = transfer.files;
    paths.value = JSON.stringify(accepted.map(([path]) => path));
    if (preview && accepted.length && bytes <= form.dataset.maxPreviewBytes) showPreview();
  }

  async function showPreview() {
    previewController = new AbortController();
    const request = { method: "POST", body: new FormData(form), signal: previewController.signal };
    try {
      const response = await fetch(form.dataset.preview, request);
      if (response.ok && !response.redirected) preview.innerHTML = await response.text();
    } catch {
      // Aborted by a newer selection, or the server is unreachable. The upload does not depend on its preview.
    }
  }

  const listPathsAndFiles = ({ files }) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);

  async function readEntryFiles(entry) {
    if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...callbacks) => entry.file(...callbacks))]];
    const reader = entry.createReader();
    const entries = [];
    // readEntries returns at most 100 entries per call.
    for (let batch; (batch = await new Promise((...callbacks) => reader.readEntries(...callbacks))).length; ) {
      entries.push(...(await Promise.all(batch.map(readEntryFiles))).flat());
    }
    return entries;
  }

  input.addEventListener("change", () => selectFiles(listPathsAndFiles(input)));
  // Delegated, because a rejected upload replaces the encoding field.
  form.addEventListener("change", ({ target }) => {
    if (target.name !== "encoding" || !input.files.length) return;
    selectFiles(JSON.parse(paths.value).map((path, index) => [path, input.files[index]]));
  });
  zone.querySelector("[data-choose-directory]").addEventListener("click", () => {
    const picker = Object.assign(document.createElement("input"), { type: "file", webkitdirectory: true });
    picker.addEventListener("change", () => selectFiles(listPathsAndFiles(picker)));
    picker.click();
  });

  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("is-dragged-over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("is-dragged-over"));
  document.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("is-dragged-over");
    if (!event.dataTransfer.files.length) return;
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
    selectFiles(entries.every(Boolean) ? (await Promise.all(entries.map(readEntryFiles))).flat() : listPathsAndFiles(event.dataTransfer));
  });

  for (const eventType of ["htmx:error", "htmx:response:error"]) {
    form.addEventListener(eventType, () => (error.textContent = "The upload did not go through. Try again."));
  }
})();
