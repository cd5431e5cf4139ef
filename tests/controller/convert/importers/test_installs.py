import pytest


@pytest.mark.parametrize(
    ("command", "inputs", "tool"),
    [
        ("npm start", "package-lock.json package.json", "npm"),
        ("node .", "pnpm-lock.yaml package.json", "pnpm"),
        ("yarn dev", "yarn.lock package.json", "yarn"),
        ("bun .", "bun.lock package.json", "bun"),
        ("uv run app", "uv.lock pyproject.toml", "uv"),
        ("python manage.py runserver", "poetry.lock pyproject.toml", "poetry"),
        ("bin/jobs", "Gemfile.lock Gemfile", "bundle"),
        ("php artisan serve", "composer.lock composer.json", "composer"),
    ],
)
def test_a_service_waits_for_the_install_of_its_lock_file(repo, command, inputs, tool):
    for name in inputs.split():
        repo.write(name, "{}")
    services = repo.take("Procfile", f"web: {command}\ncache: redis-server")
    task = services[f"{tool}-install"]
    assert (task["kind"], task["inputs"], task["command"].split()[0]) == (
        "task",
        inputs.split(),
        tool,
    )
    assert services["web"]["dependsOn"] == [task["name"]]
    assert "dependsOn" not in services["cache"]


def test_the_nearest_lock_file_counts_and_is_installed_once(repo):
    for name in ("package.json", "yarn.lock", "docs/package.json", "docs/package-lock.json"):
        repo.write(name, "{}")
    repo.write(".yarnrc.yml", "")
    lines = "a: yarn a\nb: cd apps/b && yarn b\ndocs: npm --prefix docs start"
    a, b, docs, yarn, npm = repo.take("Procfile", lines).values()
    assert a["dependsOn"] == b["dependsOn"] == ["yarn-install"]
    assert docs["dependsOn"] == ["npm-install-docs"]
    assert (yarn["outputs"], npm["outputs"], npm["cwd"]) == ([".pnp.cjs"], ["node_modules"], "docs")


def test_a_source_that_installs_by_itself_gets_no_second_install(repo):
    repo.write("package.json", "{}")
    repo.write("package-lock.json", "{}")
    assert list(repo.take("Procfile", "web: npm ci && npm start")) == ["web"]
