"""The page and its files. They hold no data, so they need no token."""

from functools import cache
from pathlib import Path

from aiohttp import web

from ...core.version import VERSION

_HOME = Path(__file__).parent
_STATIC = _HOME / "static"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# With Trusted Types required and no policy allowed, no string can ever become markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self' ws://{host} wss://{host}; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)


async def page(request: web.Request) -> web.Response:
    headers = {"Content-Security-Policy": _POLICY.format(host=request.host)}
    return web.Response(text=_shell(), content_type="text/html", headers=headers)


async def static_file(request: web.Request) -> web.FileResponse:
    if not (path := _files().get(request.match_info["name"])):
        raise web.HTTPNotFound
    headers = {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8", "Cache-Control": "no-cache"}
    return web.FileResponse(path, headers=headers)


@cache
def _files() -> dict[str, Path]:
    found = sorted(path for path in _STATIC.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(_STATIC).as_posix(): path for path in found}


@cache
def _shell() -> str:
    from jinja2 import Template

    template = Template((_HOME / "shell.html.jinja").read_text(encoding="utf-8"), autoescape=True)
    return template.render(
        version=VERSION,
        styles=[name for name in _files() if name.endswith(".css")],
        modules=[name for name in _files() if name.endswith(".js") and name != "theme-boot.js"],
    )
