"""Has schemathesis generate requests. It sends none: they go to stdout, as JSON.

This is a program of its own because Hypothesis draws constants from whatever modules are loaded,
which in a test's process depends on the tests before it.
"""

import json
import sys
from contextlib import suppress

import hypothesis
import schemathesis
from hypothesis.errors import Unsatisfiable


def generate(operation, mode, count, seed):
    found = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy(generation_mode=mode))
    def keep(case):
        request = {"path": case.path_parameters or {}, "query": case.query or {}}
        if isinstance(case.body, dict | list | str | int | float | None):
            request["body"] = case.body
        found.append(request)

    with suppress(Unsatisfiable, schemathesis.core.control.SkipTest):  # nothing can be invalid
        keep()
    return found


def main(description, routes, count, seed):
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    schema, cases = schemathesis.openapi.from_dict(description, config=config), {}
    for route in routes:
        method, path = route.split()
        operation = schema[f"/api/v1{path}"][method]
        takes_data = operation.query or operation.body
        modes = list(schemathesis.GenerationMode)[: 2 if takes_data else 1]
        cases[route] = [case for mode in modes for case in generate(operation, mode, count, seed)]
    json.dump(cases, sys.stdout, default=repr)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
