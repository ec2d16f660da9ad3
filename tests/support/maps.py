"""Using the map with a real pointer."""

from playwright.sync_api import expect

from support.app import settle

_SCREEN_POSITIONS = """() => {
    const plot = document.querySelector('.js-plotly-plot');
    const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
    return Object.fromEntries(plot._fullData.flatMap(layer => [...layer.x].map((x, n) => [
        layer.customdata[n][0],
        [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(layer.y[n])],
    ])));
}"""


def dots(page):
    """Each drawn failure's position on the screen."""
    expect(page.locator(".js-plotly-plot .nsewdrag")).to_be_visible()
    return page.evaluate(_SCREEN_POSITIONS)


def lasso(page, trace_ids):
    """Draw round these dots, and return the ids of all that the outline holds."""
    drawn = dots(page)
    xs, ys = zip(*(drawn[trace_id] for trace_id in trace_ids), strict=True)
    left, right, top, bottom = min(xs) - 3, max(xs) + 3, min(ys) - 3, max(ys) + 3
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom), (left, top + 1)):
        page.mouse.move(*corner, steps=8)
    page.mouse.up()
    settle(page)
    return {name for name, (x, y) in drawn.items() if left < x < right and top < y < bottom}


def hover(page, trace_id):
    x, y = dots(page)[trace_id]
    page.mouse.move(x - 1, y)
    page.mouse.move(x, y)
    expect(page.locator(".hovertext")).to_contain_text(trace_id[:40])
    return x, y


def press(page, *labels):
    for label in labels:
        page.get_by_role("button", name=label).first.click()
        settle(page)
