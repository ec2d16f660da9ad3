"""Two runs: the verdict in a sentence, and then the evidence for it."""

import streamlit as st

from workbench import Project
from workbench.app import cases, compare_parts, prompts, reporting, run_parts, ui
from workbench.report.tables import FOREST_KEY, UNGROUPED

ui.header("Compare", "Can the candidate replace the baseline?")
runs = run_parts.require_runs()

with st.container(horizontal=True, vertical_alignment="bottom"):
    baseline, candidate = compare_parts.choose_runs(runs)
    options = compare_parts.choose_options()
    prompts.offer_discovery()
    st.space("stretch")
    reporting.offer(baseline, candidate, **options)
if len(runs) == 1:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info("There is only one run, so this compares two of its own trials.")
        ui.link("imports", "Import a second run", "upload")
        ui.link("targets", "Run your tests", "play_circle")

result = ui.query(Project.compare, baseline, candidate, **options)
tables = result.tables()
st.html(result.verdict_html())
compare_parts.offer_rerun(result, options)

left, right = st.columns([2, 3])
with left, st.container(border=True, height="stretch"):
    compare_parts.pass_rates(result)
with right, st.container(border=True, height="stretch"):
    with st.container(
        horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"
    ):
        st.subheader("What changed", anchor=False, width="content")
        choice = st.segmented_control(
            "Group by",
            ["families", "tags"],
            default="tags" if result.tags and not result.families else "families",
            required=True,
            format_func=lambda name: f"By {'family' if name == 'families' else 'tag'}",
            label_visibility="collapsed",
            key="by",
            bind="query-params",
        )
    ui.chart(result.plot_forest("tags" if choice == "tags" else "families"), key="forest")
    st.caption(FOREST_KEY)
if tables[choice].rows:
    with st.expander(f"The {choice} in figures"):
        run_parts.table(tables[choice], result, choice, 200)

costs = result.costs()
columns = st.columns([3, 2] if costs else 1)
with columns[0], st.container(border=True, height="stretch"):
    st.subheader("On the map", anchor=False)
    if ui.query(Project.undiscovered):
        st.caption(UNGROUPED)
    with ui.working() as project:
        project.draw_map()
    ui.chart(ui.query(compare_parts.change_map, baseline, candidate, **options), key="map")
if costs:
    with columns[1], st.container(border=True, height="stretch"):
        st.subheader("Cost and speed", anchor=False)
        for name in costs:
            ui.chart(result.plot_cost(name), key=name)

if tables["metrics"].rows:
    st.subheader("Metrics", anchor=False)
    run_parts.table(tables["metrics"], result, "metrics")

st.subheader("Cases", anchor=False)
cases.of_comparison(result)
