"""Pages for people. Nobody signs in: the URL says who is looking."""

import math

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from lti_grader.demo.lms.platform import current_lms
from lti_grader.demo.lms.records import Course, Enrolment, Launch, Role

blueprint = Blueprint("pages", __name__)

AS_USER = "/courses/<course_id>/as/<user_id>"


@blueprint.get("/")
def home() -> str:
    return render_template("practice_lms/home.html", courses=current_lms().courses.values())


@blueprint.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> str:
    """Where the redirect fault leads."""
    return home()


@blueprint.get(AS_USER)
def course(course_id: str, user_id: str) -> str:
    return _render("course.html", *_visitor(course_id, user_id))


@blueprint.get(AS_USER + "/activity")
def activity(course_id: str, user_id: str) -> str:
    """The tool in a frame: an activity, a review of one student's work, or the tool's chooser."""
    course, visitor = _visitor(course_id, user_id)
    launch = _launch(course, visitor)
    source = url_for(".launch", course_id=course_id, user_id=user_id) + "?" + request.query_string.decode()
    return _render(
        "activity.html",
        course,
        visitor,
        link=launch.link,
        source=source,
        storage=current_lms().rules.family == "canvas",
    )


@blueprint.get("/storage")
def storage() -> str:
    """LTI's platform storage, which Canvas offers in a frame beside the tool's."""
    return render_template("practice_lms/storage.html")


@blueprint.get(AS_USER + "/launch")
def launch(course_id: str, user_id: str) -> str:
    form = current_lms().begin(_launch(*_visitor(course_id, user_id)))
    return render_template("practice_lms/post.html", form=form)


@blueprint.get(AS_USER + "/gradebook")
def gradebook(course_id: str, user_id: str) -> str:
    course, visitor = _visitor(course_id, user_id)
    students = [visitor.user] if visitor.gradable else course.students
    with current_lms().lock:
        return _render("gradebook.html", course, visitor, students=students)


@blueprint.post(AS_USER + "/gradebook")
def edit_grade(course_id: str, user_id: str) -> ResponseReturnValue:
    course, visitor = _visitor(course_id, user_id)
    if visitor.role is not Role.TEACHER:
        abort(403)
    column = course.columns.get(request.form["column"]) or abort(404)
    student = course.enrolments.get(request.form["student"]) or abort(404)
    grade = request.form.get("grade", math.nan, type=float) if request.form["grade"] else None
    if grade is not None and not 0 <= grade <= column.maximum:
        abort(400, f"A grade in this column is a number from 0 to {column.maximum:g}.")
    current_lms().edit_grade(column, student.user, grade)
    return redirect(request.path)


def _visitor(course_id: str, user_id: str) -> tuple[Course, Enrolment]:
    course = current_lms().courses.get(course_id) or abort(404)
    return course, course.enrolments.get(user_id) or abort(404)


def _launch(course: Course, visitor: Enrolment) -> Launch:
    lms = current_lms()
    locale = request.args.get("locale", "en")
    if "link" not in request.args:
        return Launch(visitor.user, course, list(lms.tools.values())[-1], locale=locale)
    link = course.links.get(request.args["link"]) or abort(404)
    if not link.opens_for(visitor):
        abort(403, "This activity is not available to you.")
    return Launch(
        visitor.user, course, link.tool, link, lms.users.get(request.args.get("review", "")), locale
    )


def _render(template: str, course: Course, visitor: Enrolment, **values: object) -> str:
    here = {"course_id": course.id, "user_id": visitor.user.id}
    return render_template(f"practice_lms/{template}", course=course, visitor=visitor, here=here, **values)
