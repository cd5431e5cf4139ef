import pytest


@pytest.mark.parametrize(
    ("lock", "manager"),
    [("x", "npm"), ("yarn.lock", "yarn"), ("pnpm-lock.yaml", "pnpm"), ("bun.lockb", "bun")],
)
def test_the_dev_script_runs_with_the_lock_files_manager(repo, lock, manager):
    repo.write(lock, "")
    scripts = {"build": "tsc", "start": "node .", "dev": "vite", "test": "jest"}
    services = repo.preview("package.json", {"name": "@acme/shop", "scripts": scripts})
    assert services["shop"]["command"] == f"{manager} run dev"
    assert "not imported: build, start, test" in repo.warnings


def test_each_workspace_is_a_service_in_place_of_the_script_that_starts_them(repo):
    repo.write("pnpm-workspace.yaml", "packages: ['apps/**', '!apps/old']")
    for folder in ("api", "deep/ui", "old", "api/node_modules/dep"):
        repo.write(f"apps/{folder}/package.json", {"scripts": {"dev": "vite"}})
    repo.write("apps/lib/package.json", {"scripts": {"build": "tsc"}})
    services = repo.preview("package.json", {"scripts": {"dev": "turbo dev"}})
    assert {n: s["cwd"] for n, s in services.items()} == {"api": "apps/api", "ui": "apps/deep/ui"}
    assert services["ui"]["command"] == "pnpm run dev"


@pytest.mark.parametrize("dev", ["run-p dev:*", 'concurrently -k "npm:dev:*"'])
def test_a_script_that_only_fans_out_gives_way_to_its_parts(repo, dev):
    scripts = {"dev": dev, "dev:api": "node .", "dev:ui": "vite"}
    assert list(repo.preview("package.json", {"scripts": scripts})) == ["api", "ui"]


def test_a_bad_script_is_refused_with_its_line(repo):
    assert "package.json, line 3" in repo.refusal("package.json", {"scripts": {"dev": ["a"]}})


@pytest.mark.parametrize(
    ("dev", "names"),
    [
        ("dotenv -e .env.local -- turbo run dev --filter=web", ["shop"]),
        ("turbo run serve", ["shop"]),
        ("pnpm -r --parallel dev", ["web"]),
        ("npm run dev --workspaces --if-present", ["web"]),
    ],
)
def test_nothing_runs_that_the_roots_script_would_not_run(repo, dev, names):
    repo.write("turbo.json", {"tasks": {"serve": {"dependsOn": ["^build"]}}})
    repo.write("apps/web/package.json", {"scripts": {"dev": "vite", "serve": "vite"}})
    repo.write("apps/reset/package.json", {"scripts": {"start": "dropdb shop"}})
    package = {"name": "shop", "workspaces": ["apps/*"], "scripts": {"dev": dev}}
    assert list(repo.preview("package.json", package)) == names
