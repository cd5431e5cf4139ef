from runeya.cli.client.names import applied_hosts, resolve_names
from runeya.controller.state.applied import applied_path
from runeya.core.paths import DataDir
from support.sample_services import idle


def test_the_files_stand_in_for_an_unreadable_applied_state(checkout):
    checkout.services(idle("api"))
    data = DataDir(checkout.data)
    data.run.mkdir()
    applied_path(data).write_bytes(b"\xff")
    (unit,) = resolve_names(data, ())
    assert (unit.name, applied_hosts(data)) == ("api", {unit.id: "local"})
