"""What opens on top of the main screen: a text to read, or a list to choose from."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static

from .text import safe_line


class Dialog(ModalScreen[int | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "dismiss")]

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss()


class TextDialog(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,question_mark,w", "dismiss")]

    def __init__(self, heading: str, text: Text) -> None:
        super().__init__()
        self.heading, self.body = heading, Static(text)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = safe_line(self.heading), "Esc closes"
            yield self.body


class ChoiceDialog(Dialog):
    """Its result is the index of the choice."""

    def __init__(self, heading: str, choices: list[str], selected: int = 0) -> None:
        super().__init__()
        self._choices = choices
        self._list = OptionList(*map(safe_line, choices), classes="dialog")
        self._list.border_title = safe_line(heading)
        self._list.border_subtitle = "Enter chooses · Esc closes"
        self._list.highlighted = selected

    def compose(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        self.on_option_list_option_highlighted()

    def on_option_list_option_highlighted(self) -> None:
        for at, choice in enumerate(self._choices):
            mark, style = ("▌", "reverse") if at == self._list.highlighted else (" ", "")
            self._list.replace_option_prompt_at_index(
                at, Text.assemble(mark, safe_line(choice, style))
            )

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)
