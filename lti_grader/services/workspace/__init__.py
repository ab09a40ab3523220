"""Writing and trying code in the page: drafts, Run and Check, and the history of runs."""
