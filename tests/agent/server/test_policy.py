import json

import pytest

from runeya.agent.server.policy import Policy
from runeya.core.errors import Forbidden


def policy_of(folder, rules):
    (folder / "policy.json").write_text(rules if isinstance(rules, str) else json.dumps(rules))
    return Policy(folder / "policy.json", folder / "stacks")


def test_only_allowed_folders_and_a_stacks_own_pass_whatever_the_spelling(tmp_path):
    (work := tmp_path / "work").mkdir()
    (work / "way-out").symlink_to(tmp_path)
    policy = policy_of(tmp_path, {"allowedDirectories": [str(work)]})
    for folder in ("work", "work/not-yet", "stacks/one/root", "stacks/one/root/api"):
        policy.check_folder(tmp_path / folder)
    for folder in ("workshop", "work/..", "work/way-out", "stacks/one/logs", "stacks"):
        with pytest.raises(Forbidden, match="does not allow the folder"):
            policy.check_folder(tmp_path / folder)


@pytest.mark.parametrize("text", ["{", "[]", '{"deniedCommand": []}', '{"deniedCommands": "rm"}'])
def test_a_policy_that_cannot_be_understood_allows_nothing(tmp_path, text):
    with pytest.raises(Forbidden, match=r"policy\.json, is invalid"):
        policy_of(tmp_path, text).check_run(["true"], "/")
