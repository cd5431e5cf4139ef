import os
import signal

import pytest

from runeya.controller.state.checkouts.git import shared_folder
from runeya.core.process.runtime import RuntimeDir
from support.git import git
from support.programs import is_alive
from support.waiting import until

DATABASE = """
    import os, socket
    server = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
    print("database", os.getpid(), flush=True)
    while True:
        if name := server.accept()[0].makefile().read():
            print("created", name, flush=True)
"""
MIGRATE = """
    import os, socket, sys
    client = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    client.sendall(f"{sys.argv[2]} for {os.environ['OWNER']}".encode())
"""


@pytest.fixture
def worktrees(new_checkout):
    """A main checkout and two worktrees, of which only the first has the `.env`."""
    main, *others = trees = [new_checkout(name) for name in ("shop", "fix-cart", "search")]
    db = {"name": "db", "command": main.script("db.py", DATABASE), "ports": ["auto"]}
    command = main.script("migrate.py", MIGRATE) + " {{services.db.port}} {{checkout.dbName}}"
    migrate = {"name": "migrate", "kind": "task", "command": command, "inputs": ["migrate.py"]}
    main.described = [db | {"shared": True}, migrate | {"dependsOn": "db", "envFiles": [".env"]}]
    main.services(*main.described)
    (main.root / ".env").write_text("OWNER=ada")
    (main.root / ".gitignore").write_text(".env")
    git(main.root, "init")
    git(main.root, "add", ".")
    git(main.root, "commit", "-m", "The stack")
    for tree in others:
        git(main.root, "worktree", "add", tree.root)
    yield trees
    main.run("down", "--all", "--kill")
    until(lambda: not shared_runtime(main).is_live())


def shared_runtime(checkout):
    return RuntimeDir.shared(shared_folder(checkout.root))


def test_three_worktrees_run_on_one_database_that_ends_with_its_last_user(worktrees):
    main, cart, search = worktrees
    starts = [tree.spawn("up", "-d") for tree in worktrees]
    assert [each.wait(120) for each in starts] == [0, 0, 0], [s.err.read_text() for s in starts]
    ((pid, ports),) = {(row["pid"], *row["ports"]) for row in (t.row("db") for t in worktrees)}
    assert pid and ports and main.row("db")["memory"]
    created = {f"created {name} for ada" for name in ("shop", "shop_fix_cart", "shop_search")}
    until(lambda: set(cart.output("db").splitlines()) == {f"database {pid}", *created})
    assert "main checkout" in main.run("-C", cart.root, "env", "show", "migrate").stdout

    db, migrate = main.described
    search.services(db | {"env": {"TUNED": "1"}}, migrate)
    (warning,) = search.api("POST", "/up", {})["warnings"]
    assert "Your definition differs" in warning and search.row("db")["pid"] == pid
    search.api("POST", "/restart", {"names": ["db"]})
    assert not is_alive(pid)
    pid = search.row("db")["pid"]
    assert str(search.root) in main.until_row("db", pid=pid)["reason"]

    # Neither a dead controller nor a dead shared agent costs the others their instance.
    cart.kill("controller")
    os.kill(shared_runtime(main).controller.holder().pid, signal.SIGKILL)
    main.run("down")
    search.run("down")
    git(search.root, "restore", ".")
    git(main.root, "worktree", "remove", search.root)
    cart.run("status")
    assert "by 1 checkout;" in cart.until_row("db", pid=pid)["reason"]
    cart.run("down")
    assert not is_alive(pid) and not shared_runtime(main).path.exists()
