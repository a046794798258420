// Redirects to the trained model's result, unless the user has typed or has selected an earlier version.
(() => {
  let hasTyped = false;
  document.addEventListener("input", () => (hasTyped = true));

  function redirectToLatestResult() {
    const link = document.querySelector("[data-move-on]");
    if (!link || hasTyped || location.hash === "#as-it-was") return;
    // Only the result page has #review; a letter or note is not redirected.
    if (document.querySelector("#review")) location.replace(link.href);
  }

  document.addEventListener("htmx:after:settle", redirectToLatestResult);
  redirectToLatestResult();
})();
