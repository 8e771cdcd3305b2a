// The address is the only state. A change is a query string: its keys replace the address's, and a blank removes one.
function go(change) {
  const address = new URLSearchParams(location.search);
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
    follow() {
      const link = dash_clientside.callback_context.triggered[0]?.value?.points[0].customdata;
      if (link) go(link);
    },
  },
};
