"""A task: it runs to completion at every `runeya up`, before the API starts."""

import shop

STEPS = [
    "CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT NOT NULL)",
    "ALTER TABLE orders ADD COLUMN shipped INTEGER NOT NULL DEFAULT 0",
]

log = shop.start("migrate")
done = shop.query("PRAGMA user_version")[0][0]
for number, step in enumerate(STEPS[done:], done + 1):
    shop.query(step)
    shop.query(f"PRAGMA user_version = {number}")
    log.info("applied step %d: %s", number, step)
log.info("the schema is at version %d", len(STEPS))
