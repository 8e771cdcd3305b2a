"""Each date's labels, once they are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from factorglass.labels import label_table
from factorglass.store.manifest import Artifact
from tasks.jobs import Context, Job, complete, identity
from tasks.plan import Plan


@dataclass(frozen=True)
class LabelJob(Job):
    day: date
    end: date


def label_jobs(plan: Plan) -> list[LabelJob]:
    study, ends = plan.study, plan.timeline.label_ends
    tables = ["exposures"] if study.supplied_label else ["bars", "calendar", "stocks"]
    settings = identity("labels", study.recipe.label, study.supplied_label)
    return [
        LabelJob(
            identity(settings, day, ends[day], plan.known.digest(ends[day], tables)), str(day), day, ends[day]
        )
        for day in plan.sample_dates()
        if day in ends
    ]


def complete_labels(context: Context, jobs: Sequence[LabelJob]) -> list[Path]:
    study = context.study
    ends = {job.day: job.end for job in jobs}
    labels = label_table(context.inputs(), ends, study.recipe.label, supplied=study.supplied_label)

    by_date = labels.partition_by("date", as_dict=True)

    def make(job: LabelJob) -> Artifact:
        return context.save({"labels": by_date.get((job.day,), labels.clear())}, job.day)

    return complete(context, jobs, make)
