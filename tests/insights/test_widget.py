import json

import pytest
from playwright.sync_api import expect

from workbench import WorkbenchError

# A front end for one widget, in the part of anywidget's protocol that ours uses.
HOST = """async ([source, state]) => {
    const url = URL.createObjectURL(new Blob([source], {type: "text/javascript"}));
    const listeners = {};
    window.outbox = [];
    window.push = (name, value) => { state[name] = value; listeners[`change:${name}`]?.(); };
    const model = {
        get: (name) => state[name],
        set: (name, value) => { outbox.push({[name]: value}); push(name, value); },
        save_changes() {},
        send: (message) => outbox.push(message),
        on: (event, listener) => { listeners[event] = listener; },
    };
    await (await import(url)).default.render({model, el: document.body});
}"""


@pytest.fixture
def widget(demo):
    made = demo.map_widget()
    yield made
    made.close()


def test_the_selection_is_set_from_python_and_follows_edits(demo, widget):
    members = demo.failures(family="F1").head(5)
    widget.selection = members
    assert widget.selection == list(members["trace_id"])
    with pytest.raises(WorkbenchError, match="no failure nobody"):
        widget.selection = ["nobody"]

    demo.split(widget.selection, name="From the notebook")
    demo.dismiss(widget.selection[0])
    widget.refresh()
    layers = {layer["name"]: layer for layer in json.loads(widget._figure)["data"]}
    assert len(layers["From the notebook"]["customdata"]) == len(widget.selection) == 4

    widget.colour = "model"
    assert "sim-small" in [layer["name"] for layer in json.loads(widget._figure)["data"]]


def test_a_lasso_in_the_browser_selects_in_python_and_nothing_is_fetched(demo, widget, page):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.evaluate(HOST, [widget._esm, {"_figure": widget._figure, "selection": []}])
    boxes = page.locator(".scatterlayer .point").evaluate_all(
        "dots => dots.map(dot => [dot.__data__.data[0], dot.getBoundingClientRect().x])"
    )
    area = page.locator(".nsewdrag").bounding_box()
    left, middle = area["x"] + 2, area["x"] + area["width"] / 2
    top, bottom = area["y"] + 2, area["y"] + area["height"] - 2
    page.mouse.move(left, top + 40)
    page.mouse.down()
    for corner in ((left, top), (middle, top), (middle, bottom), (left, bottom), (left, top + 50)):
        page.mouse.move(*corner, steps=4)
    page.mouse.up()
    page.wait_for_function("outbox.some(message => message.outline)")
    for message in page.evaluate("outbox"):
        widget._handle_custom_msg(message, [])

    surely = {name for name, x in boxes if x < middle - 20}
    assert surely and surely <= set(widget.selection) <= {name for name, x in boxes if x < middle}
    page.evaluate("ids => push('selection', ids)", widget.selection[:3])
    expect(page.get_by_role("status")).to_contain_text("3 selected")
    assert [url for url in fetched if not url.startswith(("blob:", "data:"))] == []
