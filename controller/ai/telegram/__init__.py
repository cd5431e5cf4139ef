"""Answering paired Telegram chats, by long polling."""
