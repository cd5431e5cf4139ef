import pytest

from runeya.core.errors import BadRequest, Conflict
from support.exporting import Exportable
from support.terminal import Terminal

A, B = ({"name": name, "command": name} for name in "ab")


def save(stack, target, path, force=False):
    exporter = stack.exporter(target, name="x")
    exporter.save(path, secrets=False, force=force)
    return exporter


def test_only_an_unedited_export_is_replaced(tmp_path):
    stack, path = Exportable(tmp_path), tmp_path / "Procfile"
    save(stack.services(A), "procfile", tmp_path)
    save(stack.services(B), "procfile", path)
    assert "b: exec b" in path.read_text()
    for theirs in (path.read_bytes() + b"c: c\n", b"web: mine\n", b"\xff"):
        path.write_bytes(theirs)
        with pytest.raises(Conflict, match="--force"):
            save(stack, "procfile", path)
        assert path.read_bytes() == theirs
    save(stack, "procfile", path, force=True)
    assert "b: exec b" in path.read_text()


def test_one_unit_in_the_way_keeps_all_from_being_written(tmp_path):
    stack = Exportable(tmp_path).services(A, B)
    stack.write("units/x-b.service", "mine")
    with pytest.raises(Conflict):
        save(stack, "systemd", tmp_path / "units")
    assert [path.name for path in (tmp_path / "units").iterdir()] == ["x-b.service"]
    with pytest.raises(BadRequest, match="not a folder"):
        save(stack, "systemd", tmp_path / "units/x-b.service", force=True)


def test_the_unit_of_a_removed_service_is_pointed_out(tmp_path):
    stack = Exportable(tmp_path)
    save(stack.services(A, B), "systemd", tmp_path / "units")
    (warning,) = save(stack.services(A), "systemd", tmp_path / "units").warnings
    assert "x-b.service is from an earlier export" in warning


def test_the_command_prints_the_result_alone_on_stdout(checkout):
    stack = Exportable(checkout.root).services(A | {"watch": ["*.py"]})
    stack.secrets(TOKEN="hunter2-hunter2")
    done = checkout.run("export", "nomad")
    assert done.stdout == stack.text("nomad")
    assert "a: watch:" in done.stderr and "--secrets | nomad var put" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    assert "hunter2-hunter2" in checkout.run("export", "nomad", "--secrets").stdout
    assert "-o" in checkout.run("export", "systemd", "--secrets", code=2).stderr
    with Terminal(checkout, "export", "nomad", "--secrets") as terminal:
        assert terminal.exit_code() == 2 and "hunter2" not in terminal.screen
    assert not checkout.runtime.is_live()
