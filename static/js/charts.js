// Renders each components/chart.html. plotly is large, so only a page that has a chart loads it.
(() => {
  const plotlyUrl = document.currentScript.dataset.plotly;
  let plotlyPromise;

  const loadPlotly = () =>
    (plotlyPromise ??= new Promise((onload) => {
      document.head.append(Object.assign(document.createElement("script"), { src: plotlyUrl, onload }));
    }));

  // Observing the width also handles a chart inside a closed <details>.
  const resizeObserver = new ResizeObserver((entries) => {
    for (const { target } of entries) resizePlot(target);
  });

  function resizePlot(plot) {
    const width = plot.clientWidth;
    if (width && Math.abs(width - plot.layout.width) > 1) Plotly.relayout(plot, { width });
  }

  async function renderPlots() {
    const plots = [...document.querySelectorAll(".chart-plot:not([data-state])")];
    for (const plot of plots) plot.dataset.state = "waiting";
    for (const plot of plots) {
      await loadPlotly();
      const { data, layout } = JSON.parse(plot.parentElement.querySelector("script").textContent);
      await Plotly.newPlot(plot, data, { ...layout, width: plot.clientWidth || 600 }, { displayModeBar: false });
      plot.dataset.state = "drawn";
      resizeObserver.observe(plot);
      await new Promise(setTimeout); // Yields, so the first charts are painted before the rest render.
    }
  }

  const resizePlots = () => document.querySelectorAll(".chart-plot[data-state=drawn]").forEach(resizePlot);
  window.matchMedia("print").addEventListener("change", resizePlots);
  document.addEventListener("htmx:after:settle", renderPlots);
  renderPlots();
})();
