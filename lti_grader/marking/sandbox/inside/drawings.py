"""Lets Python's own ``turtle`` draw with no display, on a stand-in for Tk that remembers the shapes."""

from __future__ import annotations

import atexit
import json
import sys
from typing import Any

from lti_grader.marking.sandbox.inside.channel import report

MOST_COORDINATES = 200_000


class Widget:
    """Accepts any request of a window, and does nothing."""

    def __init__(self, *_: object, **options: Any) -> None:
        self.options = options

    def __getattr__(self, name: str) -> Any:
        return Widget()

    def __call__(self, *_: object, **__: object) -> Widget:
        return self

    def winfo_screenwidth(self) -> int:
        return 1600

    def winfo_screenheight(self) -> int:
        return 800

    winfo_width = winfo_height = winfo_screenheight


class Canvas(Widget):
    latest: Canvas | None = None

    def __init__(self, *_: object, **options: Any) -> None:
        self.options, self.made = options, 0
        self.items: dict[int, dict[str, Any]] = {}
        Canvas.latest = self

    def create(self, kind: str, points: Any, options: dict[str, Any]) -> int:
        self.made += 1
        self.items[self.made] = {"kind": kind, "points": list(points), **options}
        return self.made

    def create_line(self, *points: float, **options: Any) -> int:
        return self.create("line", points, options)

    def create_polygon(self, points: Any, **options: Any) -> int:
        return self.create("polygon", points, options)

    def create_text(self, *points: float, **options: Any) -> int:
        return self.create("text", points, options)

    def create_image(self, *points: float, **options: Any) -> int:
        return self.create("image", points, {})

    def coords(self, item: int, *points: Any) -> list[float]:
        shape = self.items.get(item, {"points": []})
        if points:
            shape["points"] = list(points[0] if len(points) == 1 else points)
        return shape["points"]

    def itemconfigure(self, item: int, **options: Any) -> None:
        self.items.get(item, {}).update(options)

    itemconfig = itemconfigure

    def tag_raise(self, item: int) -> None:
        if item in self.items:
            self.items[item] = self.items.pop(item)

    def delete(self, item: Any) -> None:
        if item == "all":
            self.items.clear()
        self.items.pop(item, None)

    def bbox(self, item: int) -> tuple[float, ...]:
        x, y = self.items[item]["points"]
        return x, y, x + 6 * len(self.items[item]["text"]), y

    def find_all(self) -> list[int]:
        return list(self.items)

    def type(self, item: int) -> str:
        return self.items[item]["kind"]

    def config(self, **options: Any) -> None:
        self.options.update(options)

    def cget(self, name: str) -> Any:
        return self.options.get(name)

    __getitem__ = cget


def replace_tkinter() -> None:
    def ask(convert: Any) -> Any:
        return lambda title, prompt, **_: convert(input(f"{prompt} "))

    tkinter = sys.modules["tkinter"] = type(sys)("tkinter")
    dialogs = type(sys)("simpledialog")
    vars(dialogs).update(askstring=ask(str), askfloat=ask(float))
    vars(tkinter).update(dict.fromkeys(["Tk", "Frame", "Scrollbar", "PhotoImage"], Widget))
    vars(tkinter).update(dict.fromkeys(["ROUND", "SUNKEN", "HORIZONTAL"], ""))
    vars(tkinter).update(Canvas=Canvas, TclError=type("TclError", (Exception,), {}), simpledialog=dialogs)


def watch(turtle: Any) -> None:
    # Nobody sees the animation, so only the last frame is drawn.
    turtle.TPen._speed = property(lambda pen: 0, lambda pen, speed: None)
    turtle.RawTurtle._update = turtle.RawTurtle._update_data
    turtle._Screen.bye = turtle._Screen.exitonclick = lambda screen: None
    turtle.ScrolledCanvas.adjustScrolls = lambda canvas: None

    @atexit.register
    def report_drawing() -> None:
        if not (canvas := Canvas.latest):
            return
        for screen in turtle.RawTurtle.screens:
            screen.update()
        shapes, room = [], MOST_COORDINATES
        for item in canvas.items.values():
            if (item.get("fill") or item.get("outline")) and (room := room - len(item["points"]) - 10) > 0:
                shape: dict[str, Any] = {
                    key: item[key] for key in ("kind", "fill", "outline", "width", "anchor") if key in item
                }
                shape["points"] = [round(float(at), 1) for at in item["points"]]
                if item["kind"] == "text":
                    sizes = [part for part in item["font"] if isinstance(part, (int, float))]
                    shape.update(text=item["text"][:500], size=abs(sizes[0]) if sizes else 8)
                shapes.append(shape)
        drawing = {"background": canvas.options.get("bg", "white"), "shapes": shapes}
        report("attachment", "drawing.json", json.dumps(drawing, default=str))
