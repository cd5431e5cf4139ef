"""The editors of scenarios and enterprises, under a real pointer and keyboard."""

import json

from playwright.sync_api import expect

LOOP = {
    "name": "mend",
    "nodes": [
        {"id": "look", "label": "Look", "prompt": "Look", "x-note": "kept"},
        {"id": "fix", "label": "Fix", "prompt": "Fix", "groupId": "g"},
    ],
    "edges": [{"id": "e", "source": "look", "target": "fix"}],
    "groups": [{"id": "g", "label": "Repair", "bgColor": "url(/never-loaded)"}],
}
BROKEN = {"name": "broken", "nodes": [{"id": "a", "effort": "max"}]}
RANDOM_LAYOUTS = """async () => {
  const main = document.querySelector("script[type=module]").src;
  const load = (name) => import(new URL(name, main));
  const { overlap } = await load("canvas/geometry.js");
  const { tidy } = await load("scenarios/layout.js");
  const { routesOf } = await load("scenarios/routes.js");
  const { nodeBox } = await load("scenarios/graph.js");
  const { placementsOf } = await load("enterprises/layout.js");
  let seed = 1;
  const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
  const many = (length, make) => Array.from({ length }, (_, index) => make(index));
  const collide = (boxes) => boxes.some((a, i) => boxes.slice(0, i).some((b) => overlap(a, b)));
  return many(25, (round) => {
    const size = 2 * round + 2;
    const nodes = many(size, (i) => ({ id: `${i}`, groupId: ["a", "b"][below(6)] }));
    const end = () => `${below(size)}`;
    const edges = many(2 * size, () => ({ source: end(), target: end(), description: "when" }));
    const laid = tidy({ nodes, edges, groups: [{ id: "a" }, { id: "b" }] });
    const manager = (i) => (i ? `${below(1 + (i >> 3))}` : null);
    const people = many(10 * size, (i) => ({ id: `${i}`, parentId: manager(i) }));
    const placements = [...placementsOf({ leaderId: "0", people }, new Set()).values()];
    return {
      nodesCollide: collide(laid.nodes.map(nodeBox)),
      edgesLost: routesOf(laid).filter(({ path }) => !/NaN|Inf/.test(path)).length < edges.length,
      peopleCollide: collide(placements.map(({ box }) => box)),
      peopleLost: placements.length < people.length,
    };
  }).filter((faults) => Object.values(faults).some(Boolean));
}"""


def start(checkout, **settings):
    checkout.services()
    checkout.state("settings.json", settings)
    checkout.up()


def stored(checkout, key):
    return json.loads((checkout.data / "settings.json").read_text())[key]


def save(dashboard):
    dashboard.page.keyboard.press("Control+s")
    expect(dashboard.page.get_by_text("Unsaved")).to_be_hidden()
    expect(dashboard.button("Save")).to_have_attribute("aria-busy", "false")


def middle(locator):
    locator.page.evaluate("new Promise(requestAnimationFrame)")
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(source, target=None, by=None):
    mouse, (x, y) = source.page.mouse, middle(source)
    end = middle(target) if target else (x + by[0], y + by[1])
    mouse.move(x, y)
    mouse.down()
    mouse.move(*end, steps=2)
    mouse.up()


def test_a_scenario_is_drawn_by_pointer_and_keys_and_no_edit_is_lost(checkout, dashboard):
    start(checkout, scenarios=[BROKEN, LOOP])
    page, requests = dashboard.page, []
    page.on("request", lambda request: requests.append(request.url))
    dashboard.open("scenarios")
    expect(page.locator(".design.invalid")).to_contain_text("nodes[0].effort must be")
    page.get_by_role("link", name="mend").click()
    look, fix = (page.locator(f'div[data-item="node:{name}"]') for name in ("look", "fix"))
    expect(look).to_contain_text("Start")
    expect(fix).to_contain_text("End")
    expect(dashboard.button("Save")).to_be_disabled()  # laying it out is no edit

    drag(page.locator(".group-label"), by=(-160, 0))
    drag(page.locator(".group-corner"), by=(40, -250))
    expect(page.get_by_label("Height")).to_have_value("80")
    page.keyboard.press("Control+z")
    drag(fix.locator(".handle"), look)
    page.get_by_label("Description").fill("it still fails")
    expect(page.locator(".edge-label", has_text="it still fails")).to_be_visible()
    drag(fix.locator(".handle"), by=(330, 70))
    page.keyboard.type("Report")
    page.keyboard.press("Escape")
    for key in ("c", "Enter"):  # to itself
        page.keyboard.press(key)
    expect(page.locator(".flow-edge")).to_have_count(4)
    page.keyboard.press("Delete")
    expect(page.locator(".warning-row", has_text="“Fix” to “Report” has no")).to_be_visible()
    look.click()
    fix.click(modifiers=["Shift"])
    page.keyboard.press("Delete")
    expect(page.locator(".flow-node")).to_have_count(1)
    dashboard.button("Undo").click()
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("link", name="All scenarios").click()
    expect(page.locator(".flow-node")).to_have_count(3)
    save(dashboard)

    broken, saved = stored(checkout, "scenarios")
    first, second, third = saved["nodes"]
    assert broken == BROKEN
    assert first == LOOP["nodes"][0] | {"position": {"x": 0, "y": 0}}
    assert (second["position"]["x"], second["groupId"], third["label"]) == (-160, "g", "Report")
    assert saved["groups"][0]["height"] > 80
    assert [(e["source"], e["target"], e.get("description")) for e in saved["edges"]] == [
        ("look", "fix", None),
        ("fix", "look", "it still fails"),
        ("fix", third["id"], None),
    ]
    assert not [url for url in requests if "never-loaded" in url]

    page.get_by_label("Description").fill("mine")
    checkout.api("PUT", "/scenarios/mend", saved | {"description": "theirs"})
    dashboard.button("Save").click()
    expect(page.get_by_text("This scenario was changed there too")).to_be_visible()
    assert checkout.api("GET", "/scenarios/mend")["description"] == "theirs"
    dashboard.button("Save mine on top").click()
    expect(page.get_by_text("Unsaved")).to_be_hidden()
    assert stored(checkout, "scenarios")[1]["description"] == "mine"

    dashboard.open("enterprises")
    dashboard.button("New enterprise").click()
    page.get_by_role("dialog").get_by_label("Name").fill("review")
    dashboard.button("Create").click()
    dashboard.button("Add a team").click()
    page.get_by_role("dialog").get_by_label("Name").fill("Quality")
    dashboard.button("Add").click()
    dashboard.button("Add a report").click()
    page.get_by_label("Team", exact=True).select_option(label="Quality")
    dashboard.button("Make leader").click()
    save(dashboard)
    (review,) = stored(checkout, "enterprises")
    old, new = review["people"]
    assert review["leaderId"] == old["parentId"] == new["id"]
    assert new["teamId"] == review["teams"][0]["id"]
    page.get_by_role("link", name="All enterprises").click()
    dashboard.button("More for review").click()
    page.get_by_role("menuitem", name="Remove").click()
    dashboard.button("Remove").click()
    expect(page.get_by_text("No enterprises yet")).to_be_visible()

    dashboard.open("scenarios?id=mend")
    look.click()
    assert not dashboard.serious_findings()
    assert page.evaluate(RANDOM_LAYOUTS) == []


def test_a_chart_of_500_is_searched_rearranged_and_touched(checkout, new_dashboard):
    people = [
        {"id": f"p{n}", "firstName": f"Role {n}", "parentId": "p0" if n else None}
        for n in range(500)
    ]
    people[4:] = [each | {"parentId": "p3"} for each in people[4:]]
    start(checkout, enterprises=[{"name": "big", "leaderId": "p0", "people": people}])
    dashboard = new_dashboard(has_touch=True, color_scheme="dark")
    page = dashboard.open()
    dashboard.open("enterprises?id=big")

    def card(number):
        return page.locator(f'button[data-item="p{number}"]')

    expect(page.locator(".person")).to_have_count(4)
    dashboard.button("Add a report").click()
    expect(page.get_by_text("at most 500 people")).to_be_visible()
    drag(card(0), card(1))
    expect(page.get_by_text("would make a cycle")).to_be_visible()
    expect(dashboard.button("Save")).to_be_disabled()

    session = dashboard.context.new_cdp_session(page)

    def touch(*moments):
        for kind, points in zip(("Start", "Move", "End"), (*moments, ()), strict=True):
            fingers = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(points)]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers}
            )

    touch([middle(card(2))], [middle(card(1))])
    expect(page.get_by_label("Reports to")).to_have_value("p1")
    touch([(300, 680), (500, 680)], [(320, 680), (480, 680)])
    expect(page.locator(".zoom-level")).to_have_text("80%")
    assert not dashboard.serious_findings()

    card(2).focus()
    for key in ("ArrowUp", "Delete", "a"):
        page.keyboard.press(key)
    page.keyboard.type("Deputy")
    page.get_by_label("Find a person").fill("role 499")
    page.keyboard.press("Enter")
    expect(card(499)).to_be_in_viewport()
    expect(page.locator(".person")).to_have_count(500)
    save(dashboard)
    parents = {
        p["firstName"]: p["parentId"]
        for p in stored(checkout, "enterprises")[0]["people"]
        if "parentId" in p
    }
    assert "Role 1" not in parents
    assert (parents["Role 2"], parents["Deputy"]) == ("p0", "p0")

    for width in (1280, 1180, 800, 375):
        page.set_viewport_size({"width": width, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    dashboard.button("More").click()
    page.get_by_role("menuitem", name="Settings").click()
    expect(page.get_by_role("heading", name="Settings", exact=True)).to_be_visible()
