import random

import pytest

from runeya.controller.state.config.references import expand

PARTS = ["{{", "}}", "{", "}", "A", "port", "services.", ".", " ", "$", "\n"]


def test_escaped_text_comes_back_as_it_was():
    rng = random.Random(1)
    for _ in range(2000):
        text = "".join(rng.choices(PARTS, k=8))
        assert expand(text, lambda reference: reference.written) == text
        if "{{{" not in text:
            assert expand(text.replace("{{", "\\{{"), lambda _: "!") == text


@pytest.mark.parametrize("text", ["{{.Name}}", "{{json .}}", "{{}}", "${A}", '{"a":{"b":1}}'])
def test_other_notations_are_text(text):
    assert expand(text, lambda _: "!") == text


def test_a_value_is_never_expanded_twice():
    assert expand("{{ A }}-{{port}}", lambda r: f"{{{{{r.name}}}}}!") == "{{A}}!-{{port}}!"
