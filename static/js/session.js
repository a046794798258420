// Clears the page when its session expires. The server holds the expiry time, which all tabs share.

(() => {
  const { statusUrl, signInUrl, member } = document.currentScript.dataset;
  const warning = document.getElementById("session-warning");
  const POLL_INTERVAL_MS = 30_000;
  const WARNING_THRESHOLD_MS = 120_000;
  let expiresAt = Date.now() + 2 * POLL_INTERVAL_MS;
  let polledAt = Date.now();
  let hasActivity = false;
  let hasInput = false;

  function clearAndRedirect(url) {
    clearInterval(timer);
    // Emptied first, in case the server is unreachable and the next page does not load.
    document.body.replaceChildren();
    window.location.replace(url);
  }

  const redirectToSignIn = () => clearAndRedirect(`${signInUrl}?next=${encodeURIComponent(location.pathname + location.search)}`);

  async function pollStatus() {
    // Typing a long note is activity, although it sends nothing.
    const headers = hasActivity ? {} : { "X-Polling": "1" };
    hasActivity = false;
    polledAt = Date.now();
    const status = await fetch(statusUrl, { headers, signal: AbortSignal.timeout(10_000) })
      .then((response) => response.json())
      .catch(() => null);
    if (!status) {
      if (Date.now() >= expiresAt) redirectToSignIn();
      return;
    }
    if (!status.seconds_left) return redirectToSignIn();
    // After a switch of clinic in another window, a form that has input stays: it still saves into its own clinic.
    const shouldKeepPage = hasInput && status.memberships.includes(member);
    if ((status.member ?? "") !== member && !shouldKeepPage) return clearAndRedirect("/");
    expiresAt = Date.now() + status.seconds_left * 1000;
    warning.hidden = status.seconds_left * 1000 > WARNING_THRESHOLD_MS;
    warning.querySelector("[data-idle]").hidden = !status.can_extend;
    warning.querySelector("[data-final]").hidden = status.can_extend;
  }

  // Compares wall-clock times, because timers stop while a computer sleeps.
  const timer = setInterval(() => {
    const delayMs = Date.now() >= expiresAt || (hasActivity && !warning.hidden) ? 1000 : POLL_INTERVAL_MS;
    if (Date.now() - polledAt >= delayMs) pollStatus();
  }, 1000);

  for (const type of ["keydown", "pointerdown", "wheel"]) {
    document.addEventListener(type, () => (hasActivity = true), { passive: true });
  }
  document.addEventListener("input", () => (hasInput = true));
  warning.addEventListener("click", () => (hasActivity = true));
  document.addEventListener("visibilitychange", () => document.hidden || pollStatus());
})();
