// The view of widget.py, which puts Plotly before this text as `module.exports`.
const Plotly = module.exports;

const CONFIG = {
  displaylogo: false,
  showSendToCloud: false,
  displayModeBar: true,
  modeBarButtonsToRemove: ["toImage", "autoScale2d"],
};
const CLEAR = "rgba(0,0,0,0)";

function outline({ lassoPoints, range }) {
  if (lassoPoints) return [lassoPoints.x, lassoPoints.y];
  const [[left, right], [bottom, top]] = [range.x, range.y];
  return [
    [left, right, right, left],
    [bottom, bottom, top, top],
  ];
}

async function render({ model, el }) {
  const plot = el.appendChild(document.createElement("div"));
  const status = el.appendChild(document.createElement("div"));
  el.style.color = "var(--jp-ui-font-color1, inherit)";
  status.setAttribute("role", "status");

  function draw() {
    const { data, layout } = JSON.parse(model.get("_figure"));
    const chosen = new Set(model.get("selection"));
    for (const layer of data) {
      const rows = (layer.customdata ?? []).flatMap(([id], row) => (chosen.has(id) ? [row] : []));
      layer.selectedpoints = chosen.size ? rows : null;
    }
    status.textContent = chosen.size
      ? `${chosen.size.toLocaleString("en")} selected. Double-click to clear.`
      : "Draw around dots, or click one, to select failures.";
    // A constant uirevision keeps the zoom; a fresh selectionrevision lets Python's selection win.
    return Plotly.react(plot, data, {
      ...layout,
      uirevision: "map",
      selectionrevision: performance.now(),
      selections: [],
      paper_bgcolor: CLEAR,
      plot_bgcolor: CLEAR,
      font: { color: getComputedStyle(el).color || "#8b8d98" },
      modebar: { bgcolor: CLEAR, color: "#8b8d98", activecolor: "#5b6cf0" },
    }, CONFIG);
  }

  function select(ids) {
    model.set("selection", ids);
    model.save_changes();
  }

  await draw();
  plot.on("plotly_selected", (event) => {
    if (event?.lassoPoints || event?.range) model.send({ outline: outline(event) });
  });
  plot.on("plotly_click", ({ points }) => select([points[0].customdata[0]]));
  plot.on("plotly_doubleclick", () => select([]));
  plot.on("plotly_deselect", () => select([]));
  el.addEventListener("pointerenter", () => model.send({}));
  model.on("change:_figure", draw);
  model.on("change:selection", draw);

  // The output has no size or colours until the notebook attaches it.
  const resized = new ResizeObserver(async () => {
    if (el.offsetWidth) await Plotly.Plots.resize(plot).then(draw);
  });
  resized.observe(el);
  return () => {
    resized.disconnect();
    Plotly.purge(plot);
  };
}

export default { render };
