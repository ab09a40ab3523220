"""The contributor's guide adds Go in one file. Here that file is put where the registry looks."""

import re
import subprocess
import sys
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs/contributing.md"
CHECKS = """
import sys
from lti_grader.languages import definitions, editor_modes, language_named
definitions.__path__.append(sys.argv[1])

from lti_grader.formats.hand_ins import read_hand_in
from lti_grader.marking.constructs import check_rules, constructs_of
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.structure import structure_mark
from lti_grader.metrics import measure

go = language_named("go")
source = '''package main
func spare() int { return 1 }
func main() {
    for i := 0; i < 3; i++ {
        if i > 0 && i < 2 { fmt.Println(i) }
    }
}'''
assert Criteria(language="go").filename == "main.go"
assert editor_modes()[".go"] == "cpp"
assert [file.clean_name for file in read_hand_in("Lab.GO.txt", source.encode()).files] == ["Lab.go"]
file = measure(source, language=go)
assert (file.metrics["mccabe"], file.metrics["functions"], file.live["functions"]) == (4, 2, 1)
assert file.concepts == ("standard_io", "conditionals", "for_loops")
assert "for_loop" in constructs_of(go)
assert "line 4" in str(check_rules(source, [], ["loop"], language=go).broken[0])
assert structure_mark(go.example, [source], "", go) < structure_mark(source, [source], "", go) == 1
"""


def test_a_fifth_language_takes_one_file(tmp_path):
    module = re.search(r"## Adding a language.*?```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    (tmp_path / "go.py").write_text(module)
    done = subprocess.run([sys.executable, "-c", CHECKS, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
