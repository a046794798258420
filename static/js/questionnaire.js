// Saves each answer as it is given, with the value that it replaced, so that the server can merge it or report a
// conflict. The form works without this script. questionnaires/views/autosave.py describes the reply.
(async () => {
  const RETRY_MS = 3000;
  const TIMEOUT_MS = 10000;
  const DEBOUNCE_MS = 700;
  const NOTES_FIELD = "own_words";
  const FAILURE_MESSAGES = {
    offline: "The connection was lost. Keep this page open; it will try again.",
    signedOut: "You have been signed out. Reload this page and sign in, and what is marked will be saved.",
    closed: "This form can no longer be opened. It may have been sent from another device. Keep a copy of what is marked.",
    marked: "Check the marked answer.",
  };

  const form = document.querySelector("form.questionnaire");
  const saveStatus = form.querySelector(".save-state");
  const failureNotice = form.querySelector(".save-failure");
  const progressBar = form.querySelector("progress");
  const fields = new Map([...form.querySelectorAll("[data-field]")].map((field) => [field.dataset.field, field]));
  const questions = [...form.querySelectorAll(".question")];
  const getValue = (name) => form.elements[name].value;
  const getSeenInput = (name) => form.elements[`seen-${name}`];
  const countAnswered = () => questions.filter((q) => "counted" in q.dataset && getValue(q.dataset.field)).length;
  const otherStepsAnsweredCount = progressBar.value - countAnswered();
  const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

  // Unsaved edits by input name: {seen, value}, and for notes the `unacknowledged` text of a request with no reply.
  // A restored edit may belong to an input on another step of the form.
  const edits = new Map();
  const editedNames = new Set();
  const otherErrors = new Map();
  let queue = Promise.resolve();
  let timer;
  let mergedNotes = null;
  let isSubmitting = false;
  let hasSubmitted = false;
  let isSignedOut = false;

  // A link's tabs share their storage, so entries for inputs that this tab never edited are left in it.
  function persistEdits() {
    for (const name of edits.keys()) editedNames.add(name);
    draftStorage.update((entries) => [...entries.filter(([name]) => !editedNames.has(name)), ...edits]);
  }

  function showValue(name, value, seen) {
    if (!fields.has(name)) return;
    for (const radio of fields.get(name).querySelectorAll("[type=radio]")) radio.checked = false;
    form.elements[name].value = value;
    // No radio button may match `value`, and submitting the page must not then clear the answer.
    getSeenInput(name).value = getValue(name) === value ? seen : getValue(name);
    progressBar.value = form.querySelector("[data-answered]").textContent = otherStepsAnsweredCount + countAnswered();
  }

  function showNotice(element, text) {
    element.hidden = !text;
    // Unchanged text is not rewritten, or a screen reader would repeat it.
    if (element.textContent !== text) element.textContent = text;
  }

  function getErrorElement(name) {
    if (fields.has(name)) return fields.get(name).querySelector(".field-error");
    if (!otherErrors.has(name)) {
      otherErrors.set(name, createElement("div", { className: "field-error" }));
      form.querySelector(".other-errors").append(otherErrors.get(name));
    }
    return otherErrors.get(name);
  }

  function showFailure(reason) {
    saveStatus.textContent = "";
    showNotice(failureNotice, `Not saved. ${reason}`);
    for (const name of edits.keys()) {
      if (fields.has(name) && !getErrorElement(name).textContent) getErrorElement(name).textContent = "Not saved.";
    }
  }

  function showStatus() {
    if (form.querySelector(".field-error:not(:empty)")) return showFailure(FAILURE_MESSAGES.marked);
    showNotice(failureNotice, "");
    if (!edits.size) saveStatus.textContent = "Saved";
  }

  // The edit stays unsaved, whatever else is typed into its input, until it matches or its author chooses.
  function showConflict(name, message, conflict) {
    const element = getErrorElement(name);
    const text = `Not saved. ${fields.has(name) ? "" : `${conflict.label} `}${message}`;
    if (element.firstChild?.textContent === text) return;
    const actions = createElement("div", { className: "actions conflict-actions" });
    const addButton = (textContent, resolve) => {
      const button = createElement("button", { type: "button", className: "btn btn-sm btn-outline-primary", textContent });
      button.addEventListener("click", () => {
        element.replaceChildren();
        resolve();
        persistEdits();
        showStatus();
        const field = fields.get(name);
        (field?.querySelector(":checked") ?? field?.querySelector("input, textarea"))?.focus();
      });
      actions.append(button);
    };
    addButton("Keep the saved answer", () => {
      edits.delete(name);
      showValue(name, conflict.stored, conflict.stored);
    });
    addButton("Replace it with mine", () => {
      edits.get(name).seen = conflict.stored;
      scheduleSave(0);
    });
    element.replaceChildren(text, actions);
  }

  // Replacing the text during typing would move the caret, so it waits until the textarea loses focus.
  function applyMergedNotes() {
    if (mergedNotes === null || edits.has(NOTES_FIELD) || document.activeElement === form.elements[NOTES_FIELD]) return;
    showValue(NOTES_FIELD, mergedNotes, mergedNotes);
    mergedNotes = null;
  }

  function recordEdit(name, delay = 0) {
    edits.set(name, { seen: getSeenInput(name).value, ...edits.get(name), value: getValue(name) });
    persistEdits();
    hasSubmitted = false;
    saveStatus.textContent = "Saving…";
    progressBar.value = form.querySelector("[data-answered]").textContent = otherStepsAnsweredCount + countAnswered();
    scheduleSave(delay);
  }

  function restoreEdits(entries) {
    for (const [name, edit] of entries) {
      if (edits.has(name)) continue;
      edits.set(name, edit);
      showValue(name, edit.value, edit.seen);
    }
    if (!edits.size) return;
    persistEdits();
    saveStatus.textContent = "Saving…";
    scheduleSave(0);
  }

  function acknowledgeEdit(name, sentValue, storedValue) {
    const edit = edits.get(name);
    // Merged notes hold text that the textarea lacks, so the next edit is relative to the text that was sent.
    const isMerged = name === NOTES_FIELD && storedValue !== sentValue.trim();
    edit.seen = isMerged ? sentValue : storedValue;
    if (edit.value === sentValue) edits.delete(name);
    getErrorElement(name).replaceChildren();
    if (!fields.has(name)) return;
    if (getValue(name) === edit.value) getSeenInput(name).value = edit.seen;
    if (name !== NOTES_FIELD) return;
    mergedNotes = isMerged ? storedValue : null;
    showNotice(form.querySelector(".merged-notes"), isMerged ? `Merged with text that was saved in the meantime:\n${storedValue}` : "");
    applyMergedNotes();
  }

  function applyReply(sentValues, { errors, conflicts, stored, html, notice }) {
    for (const [name, sentValue] of sentValues) {
      const edit = edits.get(name);
      if (!edit) continue;
      delete edit.unacknowledged;
      if (name in stored) {
        acknowledgeEdit(name, sentValue, stored[name]);
      } else if (name in conflicts) {
        if (edit.seen !== conflicts[name].stored) showConflict(name, errors[name], conflicts[name]);
      } else if (edit.value === sentValue) {
        edits.delete(name);
        getErrorElement(name).textContent = `Not saved. ${errors[name] ?? "This form has no such question."}`;
      }
    }
    persistEdits();
    showStatus();
    showNotice(form.querySelector(".save-notice"), notice);
    for (const replacement of new DOMParser().parseFromString(html, "text/html").body.children) {
      const current = document.getElementById(replacement.id);
      // Not replaced if unchanged, or a screen reader would repeat the flags at every answer.
      if (current && current.innerHTML !== replacement.innerHTML) current.replaceChildren(...replacement.childNodes);
    }
  }

  async function postEdits(sentValues, headers) {
    const body = new URLSearchParams();
    for (const input of form.querySelectorAll(":scope > [type=hidden]")) body.set(input.name, input.value);
    for (const [name, value] of sentValues) {
      body.set(name, value);
      body.set(`seen-${name}`, edits.get(name).seen);
    }
    const response = await fetch(location.href, {
      method: "POST",
      body,
      headers: { "X-Autosave": "1", ...headers },
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.type === "opaqueredirect" || response.status === 403) return { outcome: "signedOut" };
    if (response.status === 404) return { outcome: "closed" };
    const reply = await response.json();
    return { outcome: reply.refusal ? "rejected" : "saved", reply };
  }

  // Resolves to "saved", "rejected", "offline", "signedOut" or "closed".
  async function saveEdits(headers = {}) {
    if (!edits.size) return "saved";
    // Notes that may have been stored are sent again unchanged, or later typing would be merged with its own start.
    const notes = edits.get(NOTES_FIELD);
    if (notes) notes.unacknowledged ??= notes.value;
    const isReplay = notes && notes.unacknowledged !== notes.value;
    const sentValues = new Map([...edits].map(([name, edit]) => [name, edit.unacknowledged ?? edit.value]));
    persistEdits();
    const { outcome, reply } = await postEdits(sentValues, headers).catch(() => ({ outcome: "offline" }));
    isSignedOut = outcome === "signedOut";
    if (outcome === "saved") {
      applyReply(sentValues, reply);
      return isReplay ? saveEdits(headers) : outcome;
    }
    showFailure(FAILURE_MESSAGES[outcome] ?? reply.refusal);
    // A retry is not user activity, so it must not extend the session.
    if (outcome === "offline") scheduleSave(RETRY_MS, { "X-Polling": "1" });
    return outcome;
  }

  // Requests are serialized, so that an earlier answer never overwrites a later one.
  const enqueueSave = (headers) => (queue = queue.then(() => saveEdits(headers)));

  function scheduleSave(delay, headers) {
    clearTimeout(timer);
    timer = setTimeout(() => enqueueSave(headers), delay);
  }

  form.addEventListener("input", ({ target }) => {
    if (fields.has(target.name)) recordEdit(target.name, target.type === "radio" ? 0 : DEBOUNCE_MS);
  });
  form.addEventListener("focusout", () => setTimeout(applyMergedNotes));
  window.addEventListener("online", () => (edits.size ? enqueueSave({ "X-Polling": "1" }) : showStatus()));

  // Saves first, and stays on the page if leaving would lose an edit or hide a conflict.
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSubmitting) return;
    isSubmitting = true;
    const outcome = await enqueueSave();
    await draftStorage.waitUntilIdle();
    isSubmitting = false;
    if (outcome === "signedOut") return location.reload();
    if (outcome === "offline" || outcome === "closed") return;
    if (!navigator.onLine) return showNotice(failureNotice, "There is no connection. Your answers are saved; try again when it is back.");
    const conflictButton = form.querySelector(".conflict-actions button");
    if (conflictButton) {
      conflictButton.scrollIntoView({ block: "center" });
      return conflictButton.focus({ preventScroll: true });
    }
    const { name, value } = event.submitter;
    const submitterInput = createElement("input", { type: "hidden", name, value });
    hasSubmitted = true;
    form.append(submitterInput);
    form.submit();
    submitterInput.remove();
  });

  window.addEventListener("beforeunload", (event) => {
    // session.js empties the page on a timeout, and its redirect to the sign-in page must not be blocked.
    if (edits.size && !hasSubmitted && !isSignedOut && form.isConnected) event.preventDefault();
  });

  const storedEdits = draftStorage.read();
  // On a slow connection, a question can be answered before this script loads.
  for (const input of form.querySelectorAll("[data-field] :is(input, textarea)")) {
    if (input.type === "radio" ? input.checked && !input.defaultChecked : input.value !== input.defaultValue) recordEdit(input.name);
  }
  restoreEdits(await storedEdits);
})();
