// Event handlers for every page. The content security policy forbids inline scripts.

document.addEventListener("click", async ({ target }) => {
  if (target.closest("[data-print]")) window.print();

  const copyButton = target.closest("[data-copy]");
  if (copyButton) {
    const source = document.querySelector(copyButton.dataset.copy);
    source.select?.();
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    copyButton.textContent = "Copied";
  }
});

// A timed-out session answers a background request with the sign-in page, which needs a full page load.
document.addEventListener("htmx:before:response", (event) => {
  if (new URL(event.detail.ctx.response.raw.url).pathname.startsWith("/accounts/login/")) {
    event.preventDefault();
    window.location.reload();
  }
});

const patientLabel = [...document.querySelectorAll(".patient-name, .patient-banner dl > div")]
  .map((part) => part.textContent.replace(/\s+/g, " ").trim())
  .join(" · ");
document.documentElement.style.setProperty("--patient-footer", `"${CSS.escape(patientLabel)}"`);

document.querySelector("[aria-invalid=true]")?.focus();
