// Keyboard shortcuts with which staff answer a questionnaire.
(async () => {
  const form = document.querySelector("form.questionnaire");
  const questions = [...form.querySelectorAll(".question")];
  const VALUES_BY_KEY = { y: ["yes"], n: ["no", "never", "normal"], d: ["unknown"], a: ["abnormal", "always"] };

  function focusQuestion(question) {
    const target = question?.querySelector(":checked") ?? question?.querySelector("input");
    (target ?? form.querySelector(".form-bar .btn-primary")).focus({ preventScroll: true });
    question?.scrollIntoView({ block: "center" });
  }

  form.addEventListener("keydown", (event) => {
    const question = event.target.closest(".question");
    if (!question || event.target.matches("button") || event.ctrlKey || event.metaKey || event.altKey) return;
    const radios = [...question.querySelectorAll("[type=radio]")];
    const key = event.key.toLowerCase();
    const choice = radios[Number(key) - 1] ?? radios.find((radio) => VALUES_BY_KEY[key]?.includes(radio.value));
    if (choice || key === "enter") {
      event.preventDefault();
      // Key repeat must not answer the whole form.
      if (event.repeat) return;
      choice?.click();
      focusQuestion(questions[questions.indexOf(question) + 1]);
    } else if (radios.length && (key === "delete" || key === "backspace")) {
      for (const radio of radios) radio.checked = false;
      radios[0].dispatchEvent(new Event("input", { bubbles: true }));
    }
  });

  for (const help of form.querySelectorAll("[data-needs-script]")) help.hidden = false;
  await draftStorage.waitUntilIdle(); // Restored drafts count as answered.
  const unanswered = questions.find((question) => "counted" in question.dataset && !form.elements[question.dataset.field].value);
  if (!form.querySelector("[role=alert]:not([hidden])")) focusQuestion(unanswered ?? questions[0]);
})();
