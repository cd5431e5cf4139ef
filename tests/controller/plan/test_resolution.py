from support.sample_services import idle

_SEED = "A=" + "x" * 900 + "\nB=" + "$A" * 100 + "\n"


def test_check_names_what_is_too_large_to_expand_or_to_pass_to_a_program(checkout):
    files = {
        "bomb": _SEED + "".join(f"V{n}=$B$B$B$B$B$B$B$B$B$B\n" for n in range(5000)),
        "one": "HUGE=" + "x" * 200_000,
        "fits": "BIG=" + "x" * (128 * 1024 - len("BIG=") - 1),
    }
    for name, text in files.items():
        (checkout.root / name).write_text(text)
    references = {"A": "x" * 100_000} | {f"V{n}": "{{A}}" * 9 for n in range(5000)}
    checkout.services(*(idle(n, envFiles=[n]) for n in files), idle("refs", env=references))
    done = checkout.run("check", code=None)
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode and "BIG" not in said
    assert "bomb, line 12: the values together grow past the limit of 8 MiB" in said
    assert "In V9 (service env): the values together" in said
    assert "HUGE (envFile one) has 195 KiB" in said
