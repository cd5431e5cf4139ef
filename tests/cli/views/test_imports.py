from runeya.cli.views.imports import show_outcome
from runeya.controller.convert.importers.merging import Change, Outcome


def test_the_preview_lists_services_in_their_order_with_their_addresses(capsys):
    web = {"name": "web", "ports": [3000], "url": "http://localhost:{{port}}", "dependsOn": ["db"]}
    db = {"name": "db", "ports": [5432]}
    show_outcome(Outcome([web, db], [Change.ADDED] * 2), is_offer=True)
    assert [line.split()[:3] for line in capsys.readouterr().out.splitlines()] == [
        ["STEP", "SERVICE", "ADDRESS"],
        ["1", "db", "localhost:5432"],
        ["2", "web", "http://localhost:3000"],
    ]
