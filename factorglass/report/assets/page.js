async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

unpack(document.getElementById("figures").textContent).then(({ figures, config }) => {
  function draw(chart) {
    const figure = figures[chart.dataset.figure];
    if (!chart.data) Plotly.newPlot(chart, figure.data, figure.layout, config);
  }

  // A report has a hundred charts or more, so each is drawn only when it comes near the screen.
  const watcher = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
    { rootMargin: "600px" },
  );
  const charts = [...document.querySelectorAll(".chart")];
  charts.forEach((chart) => watcher.observe(chart));
  addEventListener("beforeprint", () => charts.filter((chart) => chart.offsetParent).forEach(draw));
  document.body.dataset.ready = "true";
});

for (const select of document.querySelectorAll(".choice > label > select")) {
  const options = select.closest(".choice").querySelectorAll(":scope > .option");
  select.addEventListener("change", () =>
    options.forEach((option, index) => (option.hidden = index !== select.selectedIndex)),
  );
}
