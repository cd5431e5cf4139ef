from runeya.core.environment import compose, inheritable, output_defaults
from runeya.core.spec import ProcessSpec, inherited


def test_our_credentials_and_marker_are_never_inherited():
    ours = ("RUNEYA_KEY", "RUNEYA_TOKEN", "RUNEYA_AGENT_PASSPHRASE", "RUNEYA_RUN")
    assert inheritable(dict.fromkeys([*ours, "PATH"], "x")) == {"PATH": "x"}


def test_the_spec_wins_over_the_shell_and_pwd_is_the_services_folder():
    spec = ProcessSpec("id", "web", ("true",), "/srv", {"PATH": f"bin:{inherited('PATH')}"})
    composed = compose(spec, {"PATH": "/bin", "PWD": "/home", "TERM": "dumb"})
    assert composed == {"PATH": "bin:/bin", "PWD": "/srv", "TERM": "dumb"}


def test_colour_is_forced_unless_no_color_is_set():
    assert "FORCE_COLOR" in output_defaults({})
    assert output_defaults({"NO_COLOR": "1"}) == {"PYTHONUNBUFFERED": "1"}
