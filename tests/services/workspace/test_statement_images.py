"""Images that a teacher adds to a statement."""

import base64
import re
from io import BytesIO

from PIL import Image

from lti_grader.db.tables.assignments import Exercise
from tests.support.forms import form_in
from tests.support.marking import text_of


def save(lab, **typed):
    return form_in(lab.teacher, f"{lab.exercise_url}/task", "Save the exercise").send(**typed)


def test_a_photograph_is_scaled_shown_and_removed_with_its_line(new_lab, classroom):
    lab = new_lab()
    Image.new("RGB", (2800, 100)).save(photo := BytesIO(), "JPEG")
    assert save(lab, images=(BytesIO(photo.getvalue()), "My maze.JPG")).status_code == 303
    [encoded] = re.findall(
        r'<img src="data:image/webp;base64,([^"]+)" alt="My maze">', lab.student.get(lab.url).text
    )
    assert Image.open(BytesIO(base64.b64decode(encoded))).size == (1400, 50)

    save(lab, statement="No picture.")
    with classroom.site.database.read() as db:
        assert db.get_one(Exercise, lab.exercise.id).images == {}


def test_a_file_that_is_no_image_is_refused_and_the_typing_is_kept(new_lab):
    refused = save(new_lab(), statement="Typed with care", images=(BytesIO(b"<html>"), "page.png"))
    assert "page.png is not a PNG" in text_of(refused)
    assert "Typed with care" in refused.text
