import pytest

from runeya.core.protocol.spec import ParserSource
from runeya.parsers.sandbox.host import Batch, ParserHost


@pytest.fixture
async def host():
    async with ParserHost() as host:
        yield host


@pytest.fixture
def parse(host):
    """Each parser is its code, or (code, version). It is named for its place: p0, p1…"""

    async def parse(text, *parsers, owner="web", stream="stdout"):
        editions = [(parser, 1) if isinstance(parser, str) else parser for parser in parsers]
        chain = [ParserSource(f"p{n}", f"p{n}", *edition) for n, edition in enumerate(editions)]
        return await host.parse(Batch(owner, owner, stream, 1700, 40, text.encode()), chain)

    return parse
