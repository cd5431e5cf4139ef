from runeya.agent.attach.terminal_queries import TerminalQueries


def test_each_query_is_answered_once_wherever_the_output_is_cut():
    output = b"a\x1b[6n\x1b[31m\x1b[c\x1b[6nb"
    for size in range(1, len(output) + 1):
        queries = TerminalQueries()
        pieces = (output[at : at + size] for at in range(0, len(output), size))
        assert b"".join(map(queries.answer, pieces)) == b"\x1b[1;1R\x1b[?1;2c\x1b[1;1R"
