from xml.etree import ElementTree

import pytest

from lti_grader.marking.criteria import Case, Criteria, Limits
from lti_grader.marking.program import arrange
from lti_grader.marking.sandbox import Command, PythonJob, SandboxUnavailable
from lti_grader.marking.sandbox.pictures import pictures_in, plots_in
from lti_grader.marking.trial import run_trial

pytestmark = pytest.mark.sandbox


@pytest.fixture
def trial(sandbox):
    def run(source, *lines, criteria=None, **options):
        return run_trial(
            sandbox, arrange({"lab.py": source}, "main.py"), criteria or Criteria(), lines, **options
        )

    return run


def shown(result):
    return "".join(f"<{part.text}>" if part.kind == "input" else part.text for part in result.transcript)


def test_a_trial_stops_for_each_line_and_shows_it_where_it_was_typed(trial):
    source = (
        "import sys\na = input('A? ')\nprint('B?', file=sys.stderr)\nprint(a + sys.stdin.readline(), end='')"
    )
    steps = [trial(source, *["é", "2"][:typed]) for typed in range(3)]
    assert [step.status for step in steps] == ["waiting", "waiting", "finished"]
    assert list(map(shown, steps)) == ["A? ", "A? <é\n>B?\n", "A? <é\n>B?\n<2\n>é2\n"]


def test_a_loop_that_catches_everything_still_waits(trial):
    assert trial("while True:\n try: int(input()); break\n except: print('Again')", "x").status == "waiting"


def test_the_input_can_be_ended(trial):
    source = "import sys; print(sum(map(int, sys.stdin)))"
    assert trial(source, "1", "2").status == "waiting"
    assert shown(trial(source, "1", "2", input_is_ended=True)) == "<1\n><2\n>3\n"


def test_one_seed_gives_the_same_numbers_from_every_generator(trial):
    source = "import random, secrets, numpy.random as npr\nrandom.seed()\n"
    source += "print(random.random(), random.Random().random(), secrets.token_hex(4), end=' ')\n"
    source += "print(npr.rand(), npr.default_rng().random())"
    first, again, other = (shown(trial(source, seed=seed)).split() for seed in (1, 1, 2))
    assert len(first) == 5
    assert first == again
    assert set(first).isdisjoint(other)


def test_an_error_comes_with_its_line_and_what_was_printed(trial):
    result = trial("print('a')\n1 / 0")
    assert (result.status, shown(result)) == ("error", "a\n")
    assert (result.problem.filename, result.problem.line) == ("lab.py", 2)


def test_an_endless_loop_keeps_what_it_printed(trial):
    result = trial("print('a')\nwhile True: pass", criteria=Criteria(limits=Limits(cpu_seconds=0.2)))
    assert (result.status, shown(result)) == ("time", "a\n")


def test_a_trial_sees_no_file_of_a_hidden_case(trial):
    cases = [Case(name="h", hidden=True, files={"hidden": b""}), Case(name="v", files={"visible": b""})]
    result = trial("import os; print(*sorted(os.listdir()))", criteria=Criteria(cases=cases))
    assert shown(result) == "main.py visible\n"


def test_a_turtle_draws_a_picture_whose_text_stays_text(trial):
    source = """import turtle
screen = turtle.Screen(); screen.setup(400, 400); screen.bgcolor("light blue"); screen.title("Mine")
t = turtle.Turtle(); t.speed(1); t.color("red", (0, 1, 0)); t.begin_fill()
for _ in range(4): t.forward(screen.numinput("Side", "How long?") if _ == 0 else 100); t.left(90)
t.end_fill(); t.dot(5); t.stamp(); t.circle(10); t.pencolor('"><script>'); t.write("<script>")
turtle.done(); screen.exitonclick()"""
    result = trial(source, "100")
    assert result.status == "finished", result.problem
    [picture] = result.pictures
    elements = list(ElementTree.fromstring(picture.content))
    assert {element.tag.partition("}")[2] for element in elements} == {"rect", "polygon", "polyline", "text"}
    assert {"lightblue", "#00ff00"} <= {element.get("fill") for element in elements}
    assert any("100 -100" in element.get("points", "") for element in elements)


def test_plots_come_out_as_data_and_as_pictures(sandbox):
    source = b"""import matplotlib.pyplot as plt
plt.plot([1, 2], [3, float("nan")], label="up"); plt.scatter([5], [6]); plt.title("One"); plt.xlabel("x")
plt.savefig("one.png"); plt.show()
plt.bar(["a", "b"], [7, 8])"""
    run = sandbox.run(PythonJob({"main.py": source}, "main.py", Limits(), pictures=True))
    first, second = run.plots
    assert (first.title, first.x_label, first.series[0].label) == ("One", "x", "up")
    assert [(one.kind, one.x, one.y) for one in first.series + second.series] == [
        ("line", [1, 2], [3, None]),
        ("scatter", [5], [6]),
        ("bar", ["a", "b"], [7, 8]),
    ]
    assert [(one.media_type, one.title) for one in run.pictures] == [("image/png", "One"), ("image/png", "")]


def test_what_is_no_picture_or_plot_is_left_out():
    forged = {"figure-0.png": b"<svg onload=f()>" * 9, "figure-0.json": b"[1]", "drawing.json": b"<svg/>"}
    assert (pictures_in(forged), plots_in(forged)) == ([], [])


def test_a_job_sees_only_the_packages_chosen_for_it(sandbox):
    job = PythonJob({"main.py": b"import numpy"}, "main.py", Limits(), packages=[])
    assert "ModuleNotFoundError" in sandbox.run(job).reported("error", 4)[0][0]
    with pytest.raises(SandboxUnavailable, match="flask"):
        sandbox.run(job._replace(packages=["flask"]))


def test_a_program_of_the_systems_runs_and_its_files_come_out(sandbox):
    script = 'read line; echo "$line $WORD" > made.txt; echo done; exit 3'
    command = Command(["/bin/sh", "go.sh"], {"go.sh": script.encode()}, Limits(), "typed", ["/bin/sh"])
    run = sandbox.execute(command._replace(environment={"WORD": "set"}, collect=["made.txt", "absent.txt"]))
    assert (run.exit_status, run.stdout, run.attachments) == (3, "done\n", {"made.txt": b"typed set\n"})
