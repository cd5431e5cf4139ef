import sys

from runeya.controller.ai.tools.mcp_launch import mcp_launch
from runeya.core.paths import DataDir


def test_without_the_extra_there_is_nothing_to_launch(tmp_path, monkeypatch):
    data = DataDir(tmp_path / ".runeya")
    assert "--read-only" in mcp_launch(data, read_only=True, conversation_id=None).args
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert mcp_launch(data, read_only=True, conversation_id=None) is None
