import pytest

from tests.support.mark_histories import MarkHistory

pytestmark = pytest.mark.stateful


def test_after_any_history_the_gradebook_the_pages_and_progress_follow_the_documented_rules(run_histories):
    run_histories(MarkHistory)
