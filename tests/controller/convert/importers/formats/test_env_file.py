def test_an_ignored_file_is_referred_to_once(repo):
    repo.write(".gitignore", ".env*\n")
    repo.take("Procfile", "web: ./web")
    for _ in range(2):
        assert repo.take(".env.local", "MINE=private-value")["web"]["envFiles"] == [".env.local"]
    assert "private-value" not in str(repo.stored())
    assert repo.env("web")["MINE"] == "private-value"


def test_another_file_fills_the_environment_with_its_secrets_encrypted(repo):
    repo.take("Procfile", "web: ./web")
    repo.take(".env.example", "A=1\nB=${A}2\nC='{{A}} $A'\nDB_PASSWORD=hunter22\nAPI_KEY=\n")
    before = repo.stored()
    meant = {"A": "1", "B": "12", "C": "{{A}} $A", "DB_PASSWORD": "hunter22", "API_KEY": ""}
    assert meant.items() <= repo.env("web").items()
    assert "hunter22" not in str(before)
    assert "line 2: dotenv libraries disagree about a $, as in B" in repo.warnings
    repo.take(".env.example")
    assert repo.stored() == before


def test_a_value_that_the_environment_has_is_replaced_only_by_force(repo):
    repo.take("Procfile", "web: ./web")
    repo.take("a.env", "A=1")
    repo.take("b.env", "A=2")
    assert repo.env("web")["A"] == "1"
    assert "A keeps the other value" in repo.warnings
    repo.take("b.env", force=True)
    assert repo.env("web")["A"] == "2"


def test_values_that_double_on_each_line_are_refused(repo):
    assert "limit of 1 MiB" in repo.refusal("a.env", "A=xx\n" + "A=$A$A\n" * 60)
