"""A course folder: ``grades.csv``, ``submissions.jsonl`` and perhaps ``course.json``, loose or zipped."""

from lti_grader.formats.course_folder.contents import (
    EXAM_DATES,
    EXERCISES,
    GRADES,
    PERSONAL_COLUMNS,
    PLAN,
    RUNS,
    SUBMISSIONS,
    CourseContents,
    Student,
)
from lti_grader.formats.course_folder.opening import read_course_folder, read_course_zip
from lti_grader.formats.course_folder.reading import CourseFolder, Opener
from lti_grader.formats.course_folder.writing import write_course_folder, write_course_zip

__all__ = [
    "EXAM_DATES",
    "EXERCISES",
    "GRADES",
    "PERSONAL_COLUMNS",
    "PLAN",
    "RUNS",
    "SUBMISSIONS",
    "CourseContents",
    "CourseFolder",
    "Opener",
    "Student",
    "read_course_folder",
    "read_course_zip",
    "write_course_folder",
    "write_course_zip",
]
