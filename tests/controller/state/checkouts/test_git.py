import subprocess

from runeya.controller.state.checkouts.git import branch_of
from support.programs import require


def test_the_branch_is_what_git_says_in_a_repository_a_worktree_and_a_detached_head(tmp_path):
    def git(*words):
        argv = [require("git"), "-c", "user.name=t", "-c", "user.email=t@example.invalid", *words]
        alone = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(argv, cwd=main, env=alone, text=True).strip()

    main = tmp_path / "main"
    (main / "deep").mkdir(parents=True)
    git("init", "-q", "-b", "feature/x")
    git("commit", "-q", "--allow-empty", "-m", "first")
    git("worktree", "add", "-q", "../other", "-b", "fix")
    assert branch_of(main / "deep") == "feature/x"
    assert branch_of(tmp_path / "other") == "fix"

    git("checkout", "-q", "--detach")
    assert branch_of(main) == git("rev-parse", "HEAD")[:7]
