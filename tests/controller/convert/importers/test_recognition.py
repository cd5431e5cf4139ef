import random

import pytest

from runeya.core.errors import RuneyaError

SAMPLES = {
    "Procfile": "web: ./café --port $PORT\n# note\nrelease: ./migrate\n",
    "package.json": '{\n "name": "café",\n "scripts": {"dev": "vite"},\n "workspaces": ["*"]\n}',
    "stack.yaml": "vars: {V: x}\nprocesses:\n  a:\n    command: ./café {{.V}} ${X:-1}\n"
    "    replicas: 2\n    environment:\n      - A=${B:-1}\n    readiness_probe:\n"
    "      http_get: {port: 80}\n  b:\n    command: b\n    depends_on:\n      a:\n",
    "apps.yml": "apps:\n  - script: café.js\n    instances: 2\n    env:\n      A: 1\n",
    "apps.conf": '[program:a]\ncommand=./café %(ENV_X)s\nnumprocs=2\nenvironment=A="1",\n  B=2\n',
    "db.yml": "services:\n  db:\n    image: café\n    ports:\n      - 22:22\n    restart: no\n"
    "  b:\n    build: .\n    depends_on: [db]\n    stop_grace_period: 1m\n",
    "shared.env": 'A=café\nB="${A} ${C:-d}"\n',
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_means_the_same_however_an_editor_saved_it(repo, name):
    text = SAMPLES[name]
    clean = repo.job(name, text.encode()).rehearse()
    assert clean.services or clean.variables
    windows = text.replace("\n", "\r\n")
    for saved in (
        windows.encode("utf-8-sig"),
        windows.encode("utf-16"),
        text.encode("utf-16-be"),
        text.replace("\n", "  \n").rstrip().encode(),
    ):
        assert repo.job(name, saved).rehearse() == clean
    assert "not valid UTF-8" in repo.refusal(name, text.encode("cp1252"))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused_by_name_and_never_crashes(repo, name):
    chance, refused = random.Random(name), 0
    bits = [*"\n:[]{}\"'$%-=,#\\ 0", "${", "{{", "null", "[]", "{}", "-1", "9" * 30, "\n  - "]
    for _ in range(120):
        text = SAMPLES[name]
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(bits) + text[at + chance.choice([0, 1, 4]) :]
        try:
            repo.preview(name, text.encode())
        except RuneyaError as error:
            assert name in error.message, text
            refused += 1
    assert 0 < refused < 120


def test_an_unknown_format_asks_for_one(repo):
    assert "--format" in repo.refusal("notes.txt", "hello")
