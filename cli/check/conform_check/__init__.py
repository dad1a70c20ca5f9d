"""`conform-diff check SCRIPT`: runs a script eagerly and compiled, compares the runs, and reduces it.

Start reading at session.py, which drives a check. runner.py starts each run in a sandbox (isolation/). In a
run, launch.py starts the script, module, notebook or command, and makes every new Python process join in.
In each process, watcher.py intercepts each *event*: a call of a compiled function, or a backward pass. The
eager run records its events (log.py), and later runs compare theirs with that record (matching.py,
comparer.py). judge.py gives the verdict, after rounding_analysis.py has ruled out the differences that the
compiler did not cause. If the runs diverge, diagnosis.py takes over: origin.py finds the first wrong op,
call_reducer.py or reducer.py makes a small script, and experiments.py does the runs from which conform-diff
finds the stage, the passes and a workaround. exported/ makes events of the calls of exported models.
"""
