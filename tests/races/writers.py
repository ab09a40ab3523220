"""The writers of a course. Each opens its form or owes its job in a scene, and returns the write itself."""

from functools import partial
from itertools import count

from lti_grader.db import outbox
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import BankComment
from lti_grader.db.tables.releases import Release
from lti_grader.services import changes
from lti_grader.services.assignments import authoring, evaluating, marks
from lti_grader.services.assignments.reviewing import regrades
from lti_grader.services.exams import taking
from lti_grader.services.forecasting import backtests
from lti_grader.services.forecasting.release_preview import preview
from lti_grader.services.gradebook import postings
from lti_grader.services.imports.api_connections import PULL
from lti_grader.services.imports.drafts import IMPORT
from lti_grader.services.privacy.erasure import ENFORCE_RETENTION
from lti_grader.services.workspace import runs, trials
from tests.races.scene import CRITERIA, REFERENCE
from tests.support.exams import let_pass
from tests.support.forms import confirmed, form_in, post_and_confirm
from tests.support.marking import upload
from tests.support.releasing import act
from tests.support.uploads import Importer, zip_of

WRITERS = {}
_versions = count()


def writer(function):
    WRITERS[function.__name__] = function
    return function


def _program():
    return f"{REFERENCE}print(double({next(_versions)}))\n"


def _upload(scene, client, url, author, **fields):
    def send():
        reply = client.post(url, data={"files": upload(_program()), **fields})
        if reply.status_code == 303:
            scene.receipts.append((int(reply.location.rpartition("/")[2]), author))
        return reply

    return send


def _hand_in(scene, student, exercise):
    return _upload(scene, scene.visit(student), f"{scene.url}/exercises/{exercise.id}/attempts", student)


def _form(scene, path, button, **typed):
    teacher = scene.teacher()
    form = form_in(teacher, scene.url + path, button)
    return lambda: confirmed(teacher, form.send(**typed))


def _post(scene, path, **data):
    return partial(post_and_confirm, scene.teacher(), scene.url + path, **data)


def _adas(scene):
    return f"/assignments/{scene.lab.assignment_id}/students/{scene.ada.id}"


def _edit(scene, exercise, **changed):
    with scene.site.database.write(scene.room.course.id) as db:
        if exercise := db.get(Exercise, exercise.id):
            authoring.edit(db, exercise, None, **changed)


@writer
def ada_uploads(scene):
    return _hand_in(scene, scene.ada, scene.lab)


@writer
def cy_uploads(scene):
    return _hand_in(scene, scene.cy, scene.lab)


@writer
def ada_uploads_for_her_pair(scene):
    return _hand_in(scene, scene.ada, scene.paired)


@writer
def bo_uploads_for_his_pair(scene):
    return _hand_in(scene, scene.bo, scene.paired)


@writer
def ada_uploads_to_the_untested(scene):
    return _hand_in(scene, scene.ada, scene.untested)


@writer
def ada_uploads_to_the_imported(scene):
    return _hand_in(scene, scene.ada, scene.imported[1])


@writer
def staff_upload_for_ada(scene):
    url = f"{scene.url}{_adas(scene)}/upload"
    return _upload(scene, scene.teacher(), url, scene.ada, exercise=scene.lab.id)


@writer
def ada_saves_a_draft(scene):
    save = {"files": [{"name": "main.py", "text": _program()}], "version": "same", "after": ["same"]}
    return partial(scene.visit(scene.ada).post, f"{scene.url}/exercises/{scene.lab.id}/draft", json=save)


@writer
def adas_program_is_run(scene):
    with scene.site.database.write() as db:
        order = trials.TrialInput(kind="run", files={"main.py": _program()})
        trials.request(db, db.get_one(Exercise, scene.lab.id), scene.ada, order, None, is_staff=False)
    return partial(scene.run, trials.TRY, runs.MEASURE)


@writer
def cy_joins_the_pair(scene):
    url = f"{scene.url}/assignments/{scene.paired.assignment_id}/group/join"
    return partial(scene.visit(scene.cy).post, url, data={"code": "PAIR42"})


@writer
def ada_launches(scene):
    assert scene.lab
    return lambda: scene.connection.launch(scene.users[0]).page


@writer
def a_newcomer_launches(scene):
    assert scene.lab
    newcomer = scene.connection.enrol()
    return lambda: scene.connection.launch(newcomer).page


@writer
def the_roster_is_read(scene):
    assert scene.lab
    scene.connection.enrol()
    return scene.connection.sync_roster


@writer
def the_rules_change(scene):
    return _form(
        scene, f"/assignments/{scene.lab.assignment_id}/edit", "Save the assignment", penalty_per_day=10
    )


@writer
def an_exercise_is_added(scene):
    return _post(scene, f"/assignments/{scene.lab.assignment_id}/exercises")


@writer
def the_untested_is_deleted(scene):
    return _post(scene, f"/assignments/{scene.untested.assignment_id}/delete")


@writer
def first_criteria_apply(scene):
    exercise = scene.untested

    def write():
        _edit(scene, exercise, references=CRITERIA.references, weights=CRITERIA.weights)
        scene.run(authoring.CHECK)

    return write


@writer
def a_regrade_applies(scene):
    scene.room.hand_in(scene.bo, scene.lab, _program())
    _edit(scene, scene.lab, forbidden=["print"])
    scene.run(authoring.CHECK, *evaluating.KINDS)
    page = f"/marking/exercises/{scene.lab.id}/regrade"
    _post(scene, f"{page}/preview")()
    scene.run(regrades.PREVIEW)
    return _form(scene, page, "Apply the regrade")


@writer
def ada_is_excused(scene):
    return _form(scene, _adas(scene), "Save the exceptions", excused="y")


@writer
def adas_mark_is_overridden(scene):
    return _form(scene, _adas(scene), "Save the mark", points=3)


@writer
def zeros_are_posted(scene):
    return _post(scene, f"/marking/assignments/{scene.lab.assignment_id}/zeros", members=str(scene.ada.id))


@writer
def work_is_marked_by_hand(scene):
    attempt = scene.room.hand_in(scene.ada, scene.paired, _program())
    return _form(scene, f"/marking/attempts/{attempt.id}", "Save", points_0=50)


@writer
def the_same_program_is_marked_once(scene):
    program = _program()
    attempt, _ = (scene.room.hand_in(one, scene.lab, program) for one in (scene.ada, scene.bo))
    return _form(scene, f"/marking/attempts/{attempt.id}", "Save", points_0=50, go="all")


@writer
def a_bank_comment_changes(scene):
    attempt, text = scene.room.hand_in(scene.ada, scene.paired, _program()), f"Comment {next(_versions)}"
    _form(scene, f"/marking/attempts/{attempt.id}", "Save", points_0=50, bank_text=text, bank_points=-5)()
    [comment] = scene.room.rows(BankComment, exercise_id=scene.paired.id, text=text)
    page = f"/marking/exercises/{scene.paired.id}/comments/{comment.id}"
    return _form(scene, page, "Save the comment", bank_points=-20)


@writer
def the_marking_is_shared(scene):
    page = f"/marking/assignments/{scene.lab.assignment_id}/markers"
    return _form(scene, page, "Save the markers", way="evenly", markers=scene.room.teacher.id)


@writer
def several_are_excused(scene):
    page = f"/assignments/{scene.lab.assignment_id}/exceptions"
    return _form(scene, page, "Save the exceptions", action="excuse", students=[scene.ada.id, scene.bo.id])


@writer
def the_work_is_downloaded(scene):
    return partial(
        scene.teacher().post, f"{scene.url}/assignments/{scene.lab.assignment_id}/work", buffered=True
    )


@writer
def the_help_list_is_written_to(scene):
    return _post(scene, "/help/write", subject="Hello", body="Come and see me", students=scene.ada.id)


@writer
def settings_change(scene):
    return _form(scene, "/settings", "Save the settings", time_zone="Europe/Madrid")


@writer
def marks_are_imported(scene):
    sheet = f"Name,Final\n{scene.ada.name},7\n{scene.bo.name},4\n"
    importer = Importer(scene.room, scene.teacher()).upload("marks", {"marks.csv": sheet})
    return _import(scene, importer.details({"exams-0-use": "y"}))


@writer
def work_is_imported_into_an_old_term(scene):
    assert scene.old_import
    files = {"CS1-Older lab-42.zip": zip_of({"Ed Old_12_assignsubmission_file/f.py": _program()})}
    return _import(
        scene, Importer(scene.room, scene.teacher()).upload("archives", files, "Long ago").details()
    )


def _import(scene, importer):
    form = form_in(importer.client, importer.page, "Import")

    def write():
        reply = form.send()
        scene.run(IMPORT)
        return reply

    return write


@writer
def the_import_is_undone(scene):
    return _post(scene, f"/imports/{scene.imported[0].id}/undo")


@writer
def the_old_terms_import_is_undone(scene):
    return _post(scene, f"/imports/{scene.old_import.id}/undo")


@writer
def the_old_term_expires(scene):
    assert scene.old_import
    scene.room.configure(retention_days=365)
    with scene.site.database.write() as db:
        outbox.owe(db, ENFORCE_RETENTION, 0)
    return partial(scene.run, ENFORCE_RETENTION)


@writer
def the_lms_is_pulled(scene):
    assert scene.pulled
    return partial(scene.run, PULL)


@writer
def the_token_is_replaced(scene):
    assert scene.pulled
    return _post(scene, "/pull/token", token=scene.connection.lms.api_token)


@writer
def the_token_is_deleted(scene):
    assert scene.pulled
    return _post(scene, "/pull/disconnect")


@writer
def a_copy_is_opened(scene):
    assert scene.lab
    copy = scene.connection.lms.copy_course(scene.connection.course)
    return lambda: scene.connection.launch(scene.connection.teacher, next(iter(copy.links.values()))).page


@writer
def a_copy_is_allowed(scene):
    copy = scene.other_course(awaiting_copy_of_id=scene.room.course.id)
    return _post(scene, f"/term/copies/{copy.course.id}")


@writer
def another_course_is_copied_in(scene):
    return _post(scene, "/term/copy", original=scene.other_course().course.id)


@writer
def ada_is_exported(scene):
    return partial(scene.teacher().post, f"{scene.url}/privacy/students/{scene.ada.id}/export")


@writer
def ada_is_erased(scene):
    return _post(scene, f"/privacy/students/{scene.ada.id}/erase")


@writer
def a_new_term_starts(scene):
    return _form(scene, "/term", "Archive this class")


def _job(scene, *kinds, after=()):
    """Ada has handed in, and the jobs that come before these have run."""
    scene.room.hand_in(scene.ada, scene.lab, _program())
    for kind in after:
        scene.run(kind)
    return partial(scene.run, *kinds)


@writer
def an_attempt_is_marked(scene):
    return _job(scene, evaluating.MARK)


@writer
def files_are_measured(scene):
    return _job(scene, changes.MEASURE)


@writer
def marks_are_refreshed(scene):
    with scene.site.database.write() as db:
        marks.refresh_all(db, db.get_one(Exercise, scene.lab.id).assignment)
    return _job(scene, marks.REFRESH, after=[evaluating.MARK])


@writer
def grades_are_delivered(scene):
    return _job(scene, postings.DELIVER, after=[evaluating.MARK])


@writer
def the_class_is_assessed(scene):
    return _job(scene, changes.ASSESS_CLASS, changes.TALLY, after=[evaluating.MARK, changes.MEASURE])


@writer
def the_work_is_compared(scene):
    return _job(scene, changes.COMPARE, after=[changes.MEASURE])


@writer
def ada_is_assessed(scene):
    the_class_is_assessed(scene)()
    return _job(scene, changes.ASSESS_STUDENTS, after=[evaluating.MARK, changes.MEASURE])


@writer
def estimates_are_released(scene):
    assert scene.estimated
    teacher = scene.teacher()
    token = act(scene.room, preview).token
    return partial(teacher.post, f"{scene.url}/release/publish", data={"token": token})


@writer
def estimates_are_withdrawn(scene):
    estimates_are_released(scene)()
    assert scene.room.rows(Release, cohort_id=scene.room.cohort.id)
    return _post(scene, "/release/withdraw")


@writer
def adas_estimate_is_overridden(scene):
    assert scene.estimated
    return _post(scene, f"/students/{scene.ada.id}", grade="7", reason="Oral exam")


@writer
def ada_is_recorded_as_absent(scene):
    exam = scene.room.exam(f"quiz-{next(_versions)}", {scene.bo: 5})
    return _post(scene, f"/exams/{exam.id}/absences", students=scene.ada.id)


@writer
def the_model_is_trained(scene):
    assert scene.estimated
    with scene.site.database.write() as db:
        changes.marks_changed(db, scene.room.cohort)
    return partial(scene.run, changes.TRAIN)


@writer
def the_model_is_back_tested(scene):
    assert scene.estimated
    act(scene.room, lambda db, cohort: backtests.request(db, cohort.course))
    return partial(scene.run, backtests.BACKTEST)


@writer
def di_saves_in_her_exam(scene):
    return partial(scene.exam.save, _program())


@writer
def di_finishes_her_exam(scene):
    return partial(scene.exam.finish, code=_program())


@writer
def dis_time_runs_out(scene):
    let_pass(scene.site, scene.exam.assignment.id, 200)
    return partial(scene.run, taking.COLLECT, changes.RECORD_EXAM)


@writer
def the_exam_gets_time_back(scene):
    return _post(scene, f"/assignments/{scene.exam.assignment.id}/exam/time", minutes=5)
