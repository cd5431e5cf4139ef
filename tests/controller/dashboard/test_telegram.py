from playwright.sync_api import expect

from support.bot_api import ME, TOKEN, bot_api


def test_a_chat_is_paired_from_the_page_answered_and_unpaired(checkout, ai, dashboard):
    with bot_api() as bot:
        checkout.services()
        checkout.run("open", "--print")
        channel = {"kind": "telegram", "url": bot.url, "token": TOKEN, "chatId": ME}
        checkout.api("POST", "/notifications/channels", channel)
        page = dashboard.open("settings")
        dashboard.button("Chat through telegram").click()
        dashboard.button("Get a pairing code").click()
        dialog = page.get_by_role("dialog")
        bot.write(dialog.locator("code").inner_text())
        expect(dialog).to_contain_text("Paired with Tester.")
        expect(dialog.locator("code")).to_be_hidden()
        assert "paired" in bot.reply()["text"]
        bot.write("Is it up?")
        assert bot.reply()["text"] == "Hello."
        assert "paired with Tester" in checkout.run("notify").stdout
        dashboard.button("Unpair").click()
        expect(dialog).to_contain_text("No chat is paired.")
