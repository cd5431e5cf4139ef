"""Org charts and managers' replies, in a few words."""


def chart_of(managers, name="firm"):
    """From each person's name, which is their id too, to their manager's. The first leads."""
    people = [
        {"id": who, "firstName": who, "parentId": boss, "prompt": f"The prompt of {who}."}
        for who, boss in managers.items()
    ]
    return {"name": name, "leaderId": people[0]["id"], "people": people}


def delegate(*names, task="Task for"):
    return "\n".join(f'<delegate to="{name}">\n{task} {name}\n</delegate>' for name in names)
