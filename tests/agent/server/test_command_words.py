import shlex

import pytest

from runeya.agent.server.policy import runs_command


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("/usr/bin/docker ps", "docker"),
        ("mkfs.ext4 /dev/sdz", "mkfs.*"),
        ("git -C app push origin", "git push"),
        ("sudo -u postgres dropdb shop", "dropdb"),
        ("env A=1 nohup reboot", "reboot"),
        ("sh -c 'make&&A=1 reboot'", "reboot"),
        ("sh -c 'make\nreboot'", "reboot"),
        ("bash -lc 'if true; then echo $(reboot); fi'", "reboot"),
        ("""sh -c "sudo bash -c 'ls | reboot'" """, "reboot"),
        ("""sh -c "reboot; echo it's" """, "reboot"),
    ],
)
def test_a_denied_command_is_found_behind_paths_wrappers_and_shells(command, pattern):
    assert runs_command(shlex.split(command), pattern)


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("echo reboot", "reboot"),
        ("docker-compose up", "docker"),
        ("git pull", "git push"),
        ("""sh -c "echo 'a; reboot'" """, "reboot"),
        ("sh -c 'git pull; echo push'", "git push"),
        ("sh -c", "reboot"),
    ],
)
def test_a_mere_mention_is_not_the_command(command, pattern):
    assert not runs_command(shlex.split(command), pattern)
