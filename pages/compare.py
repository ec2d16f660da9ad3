"""Two runs: the verdict in a sentence, and then the evidence for it."""

import streamlit as st

from workbench import Project
from workbench.app import compare_parts, prompts, run_parts, ui

ui.header("Compare", "Can the candidate replace the baseline?")
runs = run_parts.require_runs()

with st.container(horizontal=True, vertical_alignment="bottom"):
    baseline, candidate = compare_parts.choose_runs(runs)
    options = compare_parts.choose_options()
    prompts.offer_discovery()
    st.space("stretch")
    run_parts.report_button(baseline, candidate, **options)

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
if tables[choice].rows:
    with st.expander(f"The {choice} in figures"):
        run_parts.table(tables[choice], result, choice, 200)

costs = [name for name in ("cost_usd", "latency_ms") if result.metric(name).difference is not None]
columns = st.columns([3, 2] if costs else 1)
with columns[0], st.container(border=True, height="stretch"):
    st.subheader("On the map", anchor=False)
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
compare_parts.cases(result)
