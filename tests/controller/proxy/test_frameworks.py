"""Real Vite and Django, through the proxy, in Chromium."""

import os

from playwright.sync_api import expect

from runeya.controller.proxy.settings import ProxySettings
from support.browser import TIMEOUT_MS, chromium
from support.git import git
from support.programs import PYTHON, require_installed
from support.waiting import until

DOMAIN = f"shop.localhost:{ProxySettings().port}"
DJANGO = """
import sys, django
from django.conf import settings
from django.core.management import call_command
settings.configure(
    DEBUG=True, SECRET_KEY=__file__, ROOT_URLCONF=__name__, LOGIN_REDIRECT_URL="/",
    INSTALLED_APPS=[f"django.contrib.{a}" for a in ("auth", "contenttypes", "sessions")],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}},
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": ["."]}],
)
django.setup()
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.http import HttpResponse
from django.urls import path
urlpatterns = [path("", lambda request: HttpResponse(f"<h1>Hello {request.user}</h1>")),
               path("login", LoginView.as_view(template_name="login.html"))]
call_command("migrate", verbosity=0)
User.objects.create_user(sys.argv[1], password="password")
call_command("runserver", "127.0.0.1:0", use_reloader=False)
"""
LOGIN = '<form method="post">{% csrf_token %}{{ form }}<button>Log in</button></form>'
MODULE = 'document.body.textContent = "{}"; import.meta.hot.accept();'


def new_page(browser):
    page = browser.new_page()
    page.set_default_timeout(TIMEOUT_MS)
    return page


def test_a_bare_vite_reloads_hot_and_the_dashboards_bookmark_outlives_down(new_checkout):
    shop = new_checkout("shop")
    (shop.root / "index.html").write_text('<script type="module" src="/main.js"></script>')
    (shop.root / "main.js").write_text(MODULE.format("before"))
    shop.services({"name": "web", "command": require_installed("vite"), "readyAfterMs": 0})
    shop.up()
    url = shop.until_row("web", lambda row: row["namedUrl"])["namedUrl"]
    assert url == f"http://web.{DOMAIN}"
    with chromium(os.environ["RUNEYA_PROXY_ADDRESS"]) as browser:
        page, sockets = new_page(browser), []
        page.on("websocket", lambda socket: sockets.append(socket.url))
        with page.expect_console_message(lambda message: "[vite] connected" in message.text):
            page.goto(url)
        expect(page.locator("body")).to_have_text("before")
        page.evaluate("window.kept = true")

        def reloaded():  # Vite's watcher may not be ready for the first save
            (shop.root / "saved").write_text(MODULE.format("after"))
            (shop.root / "saved").replace(shop.root / "main.js")
            page.wait_for_timeout(200)
            return page.locator("body").text_content() == "after"

        until(reloaded)
        assert page.evaluate("window.kept") and sockets[0].startswith(f"ws://web.{DOMAIN}/")

        bookmark = f"http://runeya.{DOMAIN}"
        page.goto(f"{bookmark}/#ticket={shop.api('POST', '/tickets')['ticket']}")
        expect(page.locator('tr[data-service="web"]')).to_be_visible()
        page.goto("about:blank")
        shop.run("down")
        shop.services({"name": "other", "command": "sleep 600", "onDemand": True})
        shop.up()
        assert shop.run("url").stdout == f"{bookmark}\n"
        page.goto(bookmark)
        expect(page.locator('tr[data-service="other"]')).to_be_visible()


def test_a_django_login_holds_in_each_of_two_worktrees(new_checkout):
    main, worktree = new_checkout("shop"), new_checkout("fix-cart")
    (main.root / "app.py").write_text(DJANGO)
    (main.root / "login.html").write_text(LOGIN)
    main.services({"name": "api", "command": f"{PYTHON} app.py $WHO", "shell": True})
    git(main.root, "init")
    git(main.root, "add", ".")
    git(main.root, "commit", "-m", "First")
    git(main.root, "worktree", "add", worktree.root)
    urls = {"main": f"http://api.{DOMAIN}", "fix": f"http://api.fix-cart.{DOMAIN}"}
    for who, checkout in zip(urls, (main, worktree), strict=True):
        checkout.up(env={"WHO": who})
    with chromium(os.environ["RUNEYA_PROXY_ADDRESS"]) as browser:
        page = new_page(browser)
        for (who, url), checkout in zip(urls.items(), (main, worktree), strict=True):
            checkout.until_row("api", namedUrl=url)
            page.goto(f"{url}/login")
            page.get_by_label("Username").fill(who)
            page.get_by_label("Password").fill("password")
            page.get_by_role("button").click()
            expect(page.get_by_role("heading")).to_have_text(f"Hello {who}")
        for who, url in urls.items():
            page.goto(url)
            expect(page.get_by_role("heading")).to_have_text(f"Hello {who}")
        main.run("down")
        page.reload()
        expect(page.get_by_role("heading")).to_have_text("Hello fix")
