"""Run and Check, and the history of runs."""

from datetime import timedelta

from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.jobs.registry import Lane, Queue, task
from lti_grader.services.workspace import runs, trials

task(trials.TRY, Queue.MARKING, about=Member, lane=Lane.TRIALS)(trials.carry_out)
task(trials.FORGET, Queue.QUICK, every=timedelta(minutes=15))(trials.forget_old)
task(runs.MEASURE, Queue.QUICK, about=Cohort)(runs.measure_some)
