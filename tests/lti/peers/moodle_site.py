"""A course in a real Moodle, worked through its web services and its own forms."""

import json
import os
import re
import secrets
import time

import requests

from lti_grader.demo.browser import Browser, Page

URL, ADMIN_PASSWORD, TOKEN = (os.environ.get(f"MOODLE_{name}") for name in ("URL", "ADMIN_PASSWORD", "TOKEN"))
ROLE_IDS = {"teacher": 3, "assistant": 4, "student": 5, "other": 5, "absent": 5}
PASSWORD = f"Aa1-{secrets.token_hex(8)}"


def call(function, **arguments):
    """A web-service function. A list of records goes in PHP's notation."""
    form = {"wstoken": TOKEN, "wsfunction": function, "moodlewsrestformat": "json"}
    for name, value in arguments.items():
        if isinstance(value, list):
            form |= {
                f"{name}[{n}][{key}]": one for n, record in enumerate(value) for key, one in record.items()
            }
        else:
            form[name] = value
    reply = requests.post(f"{URL}/webservice/rest/server.php", data=form, timeout=300).json()
    assert not (isinstance(reply, dict) and "exception" in reply), reply
    return reply


def restriction(*conditions):
    """The field of an activity's form that hides it from whoever fails a condition."""
    tree = {"op": "&", "c": conditions, "showc": [False] * len(conditions)}
    return {"availabilityconditionsjson": json.dumps(tree)}


class Moodle:
    """People have a Chromium page from ``sign_in``, and a quicker browser without scripts from ``launch``."""

    def __init__(self, new_page):
        self.new_page, self.run, self._browsers = new_page, secrets.token_hex(3), {}
        course = {
            "fullname": "Sample course",
            "shortname": self.run,
            "categoryid": 1,
            "startdate": int(time.time()),
            "groupmode": 1,  # Separate groups.
        }
        self.course = call("core_course_create_courses", courses=[course])[0]["id"]
        accounts = [
            {
                "username": f"{name}{self.run}",
                "password": PASSWORD,
                "firstname": "Sample",
                "lastname": name,
                "email": f"{name}{self.run}@example.com",
            }
            for name in ROLE_IDS
        ]
        self.users = {
            name: user["id"]
            for name, user in zip(ROLE_IDS, call("core_user_create_users", users=accounts), strict=True)
        }
        self.enrol(self.course, *ROLE_IDS)

    def enrol(self, course, *names, suspend=0):
        places = [
            {"roleid": ROLE_IDS[name], "userid": self.users[name], "courseid": course, "suspend": suspend}
            for name in names
        ]
        call("enrol_manual_enrol_users", enrolments=places)

    def add_group(self, title, *names):
        group = {"courseid": self.course, "name": title, "description": ""}
        group_id = call("core_group_create_groups", groups=[group])[0]["id"]
        places = [{"groupid": group_id, "userid": self.users[name]} for name in names]
        call("core_group_add_group_members", members=places)
        return group_id

    def sign_in(self, name, page=None):
        page = page or self.new_page()
        form = page.request.get(f"{URL}/login/index.php").text()
        token = re.search(r'name="logintoken" value="(\w+)"', form)[1]
        page.request.post(f"{URL}/login/index.php", form={"logintoken": token, **self._credentials(name)})
        return page

    def browser(self, name):
        if name not in self._browsers:
            self._browsers[name] = browser = Browser()
            browser.get(f"{URL}/login/index.php")
            browser.submit("password", self._credentials(name), allow_redirects=False)
        return self._browsers[name]

    def _credentials(self, name):
        if name == "admin":
            return {"username": name, "password": ADMIN_PASSWORD}
        return {"username": f"{name}{self.run}", "password": PASSWORD}

    def activities(self, course):
        sections = call("core_course_get_contents", courseid=course)
        return {
            one["name"]: one for section in sections for one in section["modules"] if one["modname"] == "lti"
        }

    def open(self, page, course, title):
        page.goto(self.activities(course)[title]["url"])
        return page.frame_locator("#contentframe")

    def launch(self, name, title):
        """Their browser, on the tool's page. None if Moodle keeps them out."""
        browser, activity = self.browser(name), self.activities(self.course)[title]
        browser.get(f"{URL}/mod/lti/launch.php?id={activity['id']}")
        if "id_token" not in browser.submit("login_hint").text:
            return None
        browser.submit("id_token").raise_for_status()
        return browser

    def save(self, path, having, fields):
        """Fill in one of Moodle's forms as the teacher."""
        teacher = Browser()
        teacher.cookies = self.browser("teacher").cookies
        form = Page(teacher.get(URL + path)).form(having)
        form.fields = {name: value for name, value in form.fields.items() if not name.endswith("[]")}
        reply = teacher.submit(form, fields, allow_redirects=False)
        assert reply.is_redirect, re.findall(
            r"(?:invalid-feedback|errormessage)[^>]*>\s*([^<\s][^<]*)", reply.text
        )

    def add_activity(self, tool_id, title, **fields):
        path = f"/course/modedit.php?add=lti&course={self.course}&section=0&typeid={tool_id}"
        graded = {"instructorchoiceacceptgrades": 1, "grade[modgrade_type]": "point"}
        self.save(path, "modulename", {"name": title, **graded, **fields})

    def edit_activity(self, title, **fields):
        activity = self.activities(self.course)[title]
        self.save(f"/course/modedit.php?update={activity['id']}", "modulename", fields)

    def cell(self, title, name="student", course=None):
        arguments = {"courseid": course or self.course, "userid": self.users[name]}
        (report,) = call("gradereport_user_get_grade_items", **arguments)["usergrades"]
        return next(item for item in report["gradeitems"] if item["itemname"] == title)

    def grade(self, title, name="student", course=None):
        return self.cell(title, name, course)["graderaw"]

    def edit_grade(self, title, name, grade):
        cell = f"courseid={self.course}&itemid={self.cell(title, name)['id']}&userid={self.users[name]}"
        self.save(f"/grade/edit/tree/grade.php?{cell}", "finalgrade", {"overridden": 1, "finalgrade": grade})
