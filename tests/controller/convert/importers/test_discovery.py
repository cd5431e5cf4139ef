PACKAGE = {"name": "shop", "scripts": {"dev": "vite", "build": "vite build"}}


def test_one_description_is_chosen_and_the_others_are_named(repo):
    repo.write("Procfile", "web: ./production")
    repo.write("Procfile.dev", "web: ./development")
    repo.write("package.json", PACKAGE)
    repo.write("compose.yaml", "services: {app: {build: .}}")
    assert [service["command"] for service in repo.preview().values()] == ["./development"]
    assert "not imported: Procfile, compose.yaml, package.json" in repo.warnings


def test_a_compose_file_of_backing_services_joins_the_dev_script(repo):
    repo.write("package.json", PACKAGE)
    repo.write("docker-compose.yml", "services: {db: {image: postgres}}")
    assert list(repo.preview()) == ["shop", "db"]


def test_a_compose_file_that_builds_the_app_replaces_the_dev_script(repo):
    repo.write("package.json", PACKAGE)
    repo.write("compose.yaml", "services: {app: {build: .}}")
    assert list(repo.preview()) == ["app"]


def test_containers_that_the_description_starts_are_not_started_twice(repo):
    repo.write("Procfile", "deps: docker compose up")
    repo.write("compose.yaml", "services: {db: {image: postgres}}")
    assert list(repo.preview()) == ["deps"]


def test_a_broken_first_choice_is_reported_and_not_passed_over(repo):
    repo.write("Procfile", "web ./web")
    repo.write("package.json", PACKAGE)
    assert "Procfile, line 1" in repo.refusal()


def test_packages_side_by_side_are_found_in_a_repository(repo):
    (repo.root / ".git").mkdir()
    repo.write("package.json", {"scripts": {"lint": "eslint"}})
    repo.write("api/package.json", {"scripts": {"start": "node ."}})
    repo.write("ui/package.json", PACKAGE)
    assert {n: s["cwd"] for n, s in repo.preview().items()} == {"api": "api", "shop": "ui"}
