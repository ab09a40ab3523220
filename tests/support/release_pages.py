"""Releasing estimates through the pages, where no LMS is there to create the column."""

import re

from sqlalchemy import update

from lti_grader.db.tables.gradebook import GradeColumn


def confirm_column(classroom, teacher):
    teacher.post(f"{classroom.url}/release/column")
    with classroom.site.database.write() as db:
        db.execute(update(GradeColumn).values(url="http://127.0.0.1:9/column"))
    teacher.post(f"{classroom.url}/release/weight", data={"confirmed": "y"})


def previewed_token(classroom, teacher):
    return re.search(r'name="token" value="(\w+)"', teacher.get(f"{classroom.url}/release").text)[1]


def release_estimates(classroom, teacher):
    confirm_column(classroom, teacher)
    form = {"token": previewed_token(classroom, teacher)}
    return teacher.post(f"{classroom.url}/release/publish", data=form, follow_redirects=True)
