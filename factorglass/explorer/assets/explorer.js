// The address is the only state. A change is a query string: its keys replace the address's, and a blank
// removes one.
function go(change) {
  // `whole` names the study even where the browser's address doesn't, so that the next one can be shared.
  const address = new URLSearchParams(JSON.parse(document.querySelector("main").dataset.whole));
  const changes = new URLSearchParams(change);
  for (const key of changes.keys()) address.delete(key);
  for (const [key, value] of changes) if (value) address.append(key, value);
  dash_clientside.set_props("address", { search: `?${address}` });
}

window.dash_clientside = {
  ...window.dash_clientside,
  factorglass: {
    choose() {
      const { inputs_list } = dash_clientside.callback_context;
      for (const { id, value } of inputs_list[0]) {
        if (JSON.stringify(value) === id.was) continue;
        const change = new URLSearchParams(id.clears);
        for (const one of ["", ...[value ?? []].flat()]) change.append(id.control, one);
        return go(change);
      }
    },
    search(typed, value) {
      const { control } = dash_clientside.callback_context.inputs_list[0].id;
      const all = document.querySelector(`.control-${control}`)?.dataset.options;
      if (!all) return dash_clientside.no_update;
      const held = [value].flat();
      const text = (typed ?? "").trim().toLowerCase();
      const options = JSON.parse(all);
      const found = new Set(options.filter(({ label }) => label.toLowerCase().includes(text)).slice(0, 100));
      return options.filter((option) => found.has(option) || held.includes(option.value));
    },
  },
};

// Each chart on the page, with the figure that it shows.
const shown = new Map();
let drawing = false;

// One chart at a time from the top, so that the first is on screen before the rest are done.
async function drawCharts() {
  if (drawing) return;
  drawing = true;
  for (const [chart, figure] of shown) {
    if (chart.isConnected && chart.dataset.figure === figure) continue;
    Plotly.purge(chart);
    shown.delete(chart);
  }
  const chart = [...document.querySelectorAll(".chart")].find((one) => !shown.has(one));
  try {
    if (!chart) return;
    shown.set(chart, chart.dataset.figure);
    await Plotly.newPlot(chart, JSON.parse(chart.dataset.figure));
    chart.on("plotly_click", ({ points: [point] }) => point.customdata && go(point.customdata));
  } finally {
    drawing = false;
    if (chart) requestAnimationFrame(() => setTimeout(drawCharts));
  }
}

addEventListener("DOMContentLoaded", () =>
  new MutationObserver(drawCharts).observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["data-figure"],
  }),
);
