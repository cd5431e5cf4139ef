import pytest

from runeya.controller.state.config.env_files import EnvFiles
from runeya.core.errors import BadRequest, NotFound
from runeya.core.protocol.control import CommandBatch
from support.agent_rig import FOREVER

PATH = {"PATH": "/usr/bin:/bin"}


def start(rig, name, script, base, **fields):
    key = f"base-{len(rig.lines(name))}-{name}"
    order = rig.order(name, spec=rig.spec(name, script, **fields), base=key)
    rig.apply(order, bases={key: PATH | base})


async def test_a_restart_keeps_nothing_of_the_old_environment_or_of_a_siblings(rig):
    show = 'echo "$OWN,$GONE,$SHELL_ONLY"'
    start(rig, "web", show, {"SHELL_ONLY": "one"}, env={"OWN": "a", "GONE": "b"})
    start(rig, "other", show, {})
    await rig.until_line("web", "a,b,one")
    await rig.until_line("other", ",,")
    start(rig, "web", show, {}, env={"OWN": "c"})
    await rig.until_line("web", "c,,")


async def test_a_program_is_looked_up_on_the_callers_path(rig):
    (rig.root / "sleep").write_text("#!/bin/sh\necho theirs\n")
    (rig.root / "sleep").chmod(0o755)
    start(rig, "web", ["sleep"], {"PATH": str(rig.root)})
    await rig.until_line("web", "theirs")


async def test_a_secret_that_an_env_file_takes_from_the_shell_is_masked(rig):
    lines = ["DB_PASSWORD=${X}", "API_TOKEN=${Y:-fallback-token}", "PIN_SECRET=$SHORT"]
    lines += ["SECRET_FILE=${PLACE}/key", "PLAIN=$PUBLIC"]
    (rig.root / ".env").write_text("\n".join(lines))
    found = EnvFiles(rig.root).variables((".env",))
    show = "echo $DB_PASSWORD $API_TOKEN $PIN_SECRET $SECRET_FILE $PLAIN"
    shell = {"X": "first-password", "SHORT": "12345", "PLACE": "/run/some", "PUBLIC": "for-anyone"}
    start(rig, "web", show, shell, env=found.values, secrets=tuple(found.secrets))
    masked = "******** ******** 12345 /run/some/key for-anyone"
    await rig.until_line("web", masked)
    other_shell = PATH | shell | {"X": "other-password", "Y": "another-token"}
    rig.apply(rig.order("web", base="other"), bases={"other": other_shell})
    await rig.until_line("web", masked, count=2)


async def test_a_replaced_secret_stays_masked_even_under_the_next_agent(rig):
    rig.start("web", ["cat"], secrets=("old-secret",))
    await rig.until("web", ready=True)
    rig.restart("web", secrets=("new-secret",))
    await rig.until("web", ready=True)
    async with rig.away():
        pass
    rig.stack.find("web").send_input(b"old-secret new-secret\n")
    await rig.until_line("web", "******** ********")


async def test_only_a_service_at_rest_is_forgotten_and_it_stays_so(rig):
    rig.start("done", "true")
    rig.start("web", FOREVER)
    await rig.until("done", status="completed")
    rig.apply(forget=("done", "web", "unheard-of"))
    async with rig.away():
        pass
    assert rig.stack.find("web")
    with pytest.raises(NotFound):
        rig.stack.find("done")


async def test_a_stop_in_one_stack_spares_its_namesake_in_another(rig):
    rig.start("web")
    rig.agent._logs_of = lambda stack_id: rig.logs.with_name(stack_id)
    other = rig.agent.stack("other")
    other.apply(CommandBatch((rig.order("web", spec=rig.spec("web")),)))
    await rig.until("web", lambda _: other.find("web").status().ready, ready=True)
    await rig.stop("web")
    assert rig.processes() == [other.find("web").status().pid]


async def test_a_stack_id_cannot_name_a_path(rig):
    for stack_id in ("", "../up", "a/b", "x" * 65):
        with pytest.raises(BadRequest):
            rig.agent.stack(stack_id)
