const config = JSON.parse(document.getElementById("config").textContent);

function draw(chart) {
  if (chart.data) return;
  const figure = JSON.parse(chart.nextElementSibling.textContent);
  Plotly.newPlot(chart, figure.data, figure.layout, config);
}

// A report has a hundred charts or more, so each is drawn only when it comes near the screen.
const watcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);
const charts = [...document.querySelectorAll(".chart")];
charts.forEach((chart) => watcher.observe(chart));
addEventListener("beforeprint", () => charts.filter((chart) => chart.offsetParent).forEach(draw));

for (const select of document.querySelectorAll(".choice > label > select")) {
  const options = select.closest(".choice").querySelectorAll(":scope > .option");
  select.addEventListener("change", () =>
    options.forEach((option, index) => (option.hidden = index !== select.selectedIndex)),
  );
}
