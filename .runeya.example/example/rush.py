"""The API's shortcut. It runs with the API's variables."""

import os

import shop

for _ in range(10):
    answer = shop.post(f"http://127.0.0.1:{os.environ['PORT']}/orders", {"item": "tea"})
    print("placed order", answer["order"])
