import random
import re

from runeya.controller.state.checkouts.naming import checkout_name, dns_label
from support.git import git


def test_checkouts_are_named_after_their_folders_and_no_two_alike(tmp_path):
    (main := tmp_path / "My Shop").mkdir()
    git(main, "init")
    git(main, "commit", "--allow-empty", "-m", "First")
    folders = [tmp_path / name for name in ("Fix_Cart", "other/fix-cart", "other/my-shop")]
    for folder in folders:
        git(main, "worktree", "add", "--detach", folder)
    names = [checkout_name(folder) for folder in (*folders, main)]
    assert names[0].domain == "fix-cart.my-shop.localhost"
    assert re.fullmatch(r"fix-cart-\w{6}\.my-shop\.localhost", names[1].domain)
    assert names[3].domain == "my-shop.localhost"
    assert len({each.name for each in names}) == 4


def test_a_suffix_stays_and_a_removed_folder_frees_its_name(tmp_path):
    first, second, third = (tmp_path / parent / "shop" for parent in "abc")
    for folder in (first, second, third):
        folder.mkdir(parents=True)
    assert checkout_name(third, claim=False).name == "shop"
    assert checkout_name(first).name == "shop"
    suffixed = checkout_name(second)
    assert suffixed.clash == "shop" != suffixed.name
    first.rmdir()
    assert checkout_name(second) == suffixed
    assert checkout_name(third).name == "shop"


def test_any_text_gives_a_valid_label():
    pick = random.Random(1)
    for _ in range(500):
        text = "".join(pick.choices("aZ9-_. é店\n", k=pick.randrange(90)))
        assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,54}[a-z0-9])?", dns_label(text))
    assert dns_label("Café") == "cafe"
