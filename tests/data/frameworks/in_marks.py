import job

from drillkit.marks import step

results = job.load([None])
for work in job.STEPS[len(results) - 1 :]:
    results.append(step(work)(results[-1]))
    job.store(results)
job.report(results[-1])
