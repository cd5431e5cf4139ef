"""Scenarios in few words: each node's prompt is "Do ID.", and an edge is "a>b" or "a>b:why"."""


def scenario(*edges, name="s", asks=(), **nodes):
    links = [(*way.split(">"), why) for way, _, why in (edge.partition(":") for edge in edges)]
    ids = dict.fromkeys([*(end for link in links for end in link[:2]), *nodes])
    kinds = dict.fromkeys(asks, "ask_user")
    return {
        "name": name,
        "nodes": [
            {"id": key, "type": kinds.get(key, "prompt"), "prompt": f"Do {key}."}
            | nodes.get(key, {})
            for key in ids
        ],
        "edges": [
            {"id": f"{source}-{target}", "source": source, "target": target, "description": why}
            for source, target, why in links
        ],
    }
