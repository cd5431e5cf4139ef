"""runeya info"""

import click

from ..arguments.options import json_option
from ..client.connection import Client, find_stack
from ..views.output import print_json, result


@click.command()
@json_option
def info(as_json: bool) -> None:
    """Show where the daemons listen, and the API's token.

    \b
    Example:
      curl -H "Authorization: Bearer $(runeya info --json | jq -r .token)" \\
        "$(runeya info --json | jq -r .url)/api/v1/services"
    """
    found = Client(find_stack()).get("/info")
    if as_json:
        return print_json(found)
    pids = found["pids"]
    facts = {
        "root": found["root"],
        "environment": found["environment"] or "none",
        "controller": f"{found['url']} (pid {pids['controller']})",
        "agent": f"{found['agentUrl']} (pid {pids['agent']})" if pids["agent"] else "not answering",
        "keeper": f"pid {pids['keeper']}" if pids["keeper"] else "unknown",
        "token": found["token"],
        "daemon logs": found["daemonLogs"],
        "version": found["version"],
    }
    return result("\n".join(f"{click.style(k.ljust(12), dim=True)} {v}" for k, v in facts.items()))
