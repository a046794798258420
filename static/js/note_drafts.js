// Restores the unsubmitted text of a review or note. Choices are not restored, so candidate must be made deliberately.
(async () => {
  const notes = [...document.querySelectorAll("main form[method=post] textarea[name]")];
  const storeDrafts = () =>
    draftStorage.write(notes.filter((note) => note.value !== note.defaultValue).map((note) => [note.name, note.value]));

  for (const note of notes) {
    note.addEventListener("input", storeDrafts);
    note.form.addEventListener("submit", () => draftStorage.write([]));
  }
  for (const [name, draftText] of await draftStorage.read()) {
    const note = notes.find((candidate) => candidate.name === name && candidate.value === candidate.defaultValue);
    if (!note) continue;
    note.value = draftText;
    const text = "You typed this earlier. It has not been saved.";
    note.after(Object.assign(document.createElement("p"), { className: "hint mt-1 mb-0", role: "status", textContent: text }));
  }
})();
