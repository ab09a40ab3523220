"""Any series of imports, edits and undos leaves what the remaining imports and the edits alone would."""

from datetime import UTC, datetime

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from sqlalchemy import select

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.exams import Exam, ExamAbsence
from lti_grader.db.tables.imports import Import
from lti_grader.formats.course_folder import CourseContents, Student
from lti_grader.formats.course_plan import AssignmentPlan, CoursePlan, Dates
from lti_grader.formats.submissions import Submission
from lti_grader.services.imports import drafts, undoing
from lti_grader.services.imports.exporting import course_contents
from lti_grader.services.imports.options import AssignmentChoice, ExamChoice, ImportOptions
from tests.support.classroom import Classroom
from tests.support.uploads import zip_of

pytestmark = pytest.mark.stateful

ENROLLED = ["Ana Ruiz", "Bo Lund"]
names = st.sampled_from([*ENROLLED, "Cy Wu"])
terms = st.sampled_from([None, None, "2024"])
dates = st.sampled_from([None, datetime(2025, 3, 1, tzinfo=UTC), datetime(2025, 3, 2, tzinfo=UTC)])
sections = st.sampled_from(["", "A", "B"])
labs = st.sampled_from(["own", "one", "two"])
sources = st.sampled_from(["a = 1\n", "a = 2\n"])


def by_student(values, students=names):
    return st.dictionaries(students, values, min_size=1)


class Lived(Classroom):
    """A course with two students in the LMS and an assignment of its own. Imports return their record."""

    def __init__(self, site):
        super().__init__(site)
        self.students = {name: self.member(name) for name in ENROLLED}
        self.exercise = self.assignment("own").exercises[0]

    def bring(self, kind, name, data, term=None, **options):
        options = ImportOptions(add_unmatched=True, add_name_only=True, **options)
        with self.site.database.read() as db:
            record = drafts.new_import(db, db.get_one(Cohort, self.cohort.id), kind, name, term)
            upload = drafts.ImportUpload(
                kind, [(name, data)], drafts.existing_for(db, record), options, "cp1252"
            )
        return drafts.import_now(self.site, record, upload.incoming(), options)

    def marks(self, rows, term, **exam):
        lines = "".join(f"{name},{section},{mark}\n" for name, (section, mark) in rows.items())
        exams = [ExamChoice(column="Mark", **exam)]
        return self.bring("marks", "m.csv", f"Name,Section,Mark\n{lines}".encode(), term, exams=exams)

    def sections(self, rows):
        lines = "".join(f"{name},{section}\n" for name, section in rows.items())
        return self.bring("sections", "s.csv", f"Name,Section\n{lines}".encode())

    def archive(self, work, term, **lab):
        files = zip_of({f"{name}_1_assignsubmission_file/a.py": source for name, source in work.items()})
        return self.bring("archives", "Lab.zip", files, term, assignments={"Lab": AssignmentChoice(**lab)})

    def folder(self, work, lab, due_at, pass_share):
        lines = [
            Submission(name, lab, "1", source=source, score=score) for name, (source, score) in work.items()
        ]
        planned = AssignmentPlan(id=lab, sections={"A": Dates(due_at=due_at)}, excused=list(work)[:1])
        plan = CoursePlan(assignments=[planned], settings={"pass_share": pass_share})
        contents = CourseContents([Student(name, name=name) for name in work], lines, {}, plan)
        return drafts.import_course(self.site, self.cohort.id, contents)

    def move(self, name, section):
        with self.site.database.write() as db:
            db.get_one(Member, self.students[name].id).section = section

    def upload(self, name, source):
        self.hand_in(
            self.students[name], self.exercise, source, submitted_at=datetime(2025, 4, 1, tzinfo=UTC)
        )

    def facts(self):
        with self.site.database.read() as db:
            cohorts = db.scalars(select(Cohort).filter_by(course_id=self.course.id))
            return db.get_one(Course, self.course.id).settings, {
                each.name: term_facts(db, each) for each in cohorts
            }


def term_facts(db, cohort):
    """What an export holds, and more, with students named since their ids are arbitrary."""
    contents = course_contents(db, cohort)
    name = {student.id: student.name for student in contents.roster}
    absences = select(Exam.key, Member.name).select_from(ExamAbsence).join(Exam).join(Member)
    order = select(Assignment.key).filter_by(cohort_id=cohort.id).order_by(Assignment.position, Assignment.id)
    return {
        "start": cohort.starts_at,
        "students": sorted((student.name, student.section) for student in contents.roster),
        "order": db.scalars(order).all(),
        "assignments": {
            each.id: each.model_dump() | {"excused": {name[key] for key in each.excused}}
            for each in contents.plan.assignments
        },
        "exams": {exam.id: exam.model_dump(exclude={"absent"}) for exam in contents.plan.exams},
        "marks": {
            exam: {name[key]: mark for key, mark in own.items()} for exam, own in contents.marks.items()
        },
        "absences": sorted(db.execute(absences.where(Exam.cohort_id == cohort.id))),
        "work": sorted(repr(line._replace(student=name[line.student])) for line in contents.submissions),
    }


class Series(RuleBasedStateMachine):
    def __init__(self, site):
        super().__init__()
        self.course, self.steps = Lived(site), []

    def do(self, action, *arguments, **options):
        def step(course):
            return action(course, *arguments, **options)

        self.steps.append((step, step(self.course)))

    @rule(
        rows=by_student(st.tuples(sections, st.sampled_from(["3", "7", "NP", ""]))),
        term=terms,
        title=st.sampled_from(["Quiz", "Final"]),
        maximum=st.sampled_from([10, 20]),
        held_at=dates,
    )
    def import_marks(self, **given):
        self.do(Lived.marks, **given)

    @rule(rows=by_student(st.sampled_from("AB"), st.sampled_from(ENROLLED)))
    def import_sections(self, rows):
        self.do(Lived.sections, rows)

    @rule(work=by_student(sources), term=terms, title=labs, due_at=dates)
    def import_archive(self, **given):
        self.do(Lived.archive, **given)

    @rule(
        work=by_student(st.tuples(sources, st.sampled_from([None, 0.5, 1.0]))),
        lab=labs,
        due_at=dates,
        pass_share=st.sampled_from([0.4, 0.6]),
    )
    def import_folder(self, **given):
        self.do(Lived.folder, **given)

    @rule(name=st.sampled_from(ENROLLED), source=st.none() | sources)
    def edit_or_upload(self, name, source):
        if source:
            self.do(Lived.upload, name, source)
        else:
            self.do(Lived.move, name, f"By hand {len(self.steps)}")

    @precondition(lambda self: any(record for _, record in self.steps))
    @rule(data=st.data())
    def undo(self, data):
        self.take_back(
            data.draw(st.sampled_from([at for at, (_, record) in enumerate(self.steps) if record]))
        )

    def teardown(self):
        """The earliest import has the most after it."""
        if earliest := [at for at, (_, record) in enumerate(self.steps) if record][:1]:
            self.take_back(*earliest)

    def take_back(self, index):
        _, record = self.steps.pop(index)
        with self.course.site.database.write() as db:
            undoing.undo(db, db.get_one(Import, record.id), None)
        alone = Lived(self.course.site)
        for step, _ in self.steps:
            step(alone)
        assert self.course.facts() == alone.facts()


def test_any_series_of_imports_and_undos_leaves_what_the_remaining_imports_would(site, request):
    chosen = settings(max_examples=3 * request.config.getoption("--histories"), stateful_step_count=10)
    run_state_machine_as_test(lambda: Series(site), settings=chosen)
