"""One run that starts processes: the baseline, and then whatever is asked of it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from caughtby.engine import diagnosis
from caughtby.engine.audit import Audit, sample
from caughtby.engine.baseline import Baseline, BaselineRun
from caughtby.engine.custom_run import CustomResult, CustomRun
from caughtby.engine.log import Log, Progress
from caughtby.engine.messages import CustomJob, Route, Site, View
from caughtby.engine.plan.imports import plan_imports
from caughtby.engine.plan.reach import Reach
from caughtby.engine.processes.cores import cores
from caughtby.engine.processes.pool import CAN_FORK, Pool
from caughtby.engine.processes.run_folder import run_folder
from caughtby.engine.processes.scheduler import Scheduler
from caughtby.engine.processes.snapshot import take_snapshot
from caughtby.engine.processes.views import Views, not_enforced
from caughtby.engine.processes.worker import RouteFailed, Setup, Worker
from caughtby.engine.verdict.context import Context, files_of
from caughtby.engine.verdict.judging import Judging
from caughtby.model.errors import CannotJudge, CaughtbyError, UsageError
from caughtby.model.mutant import Edit, Mutant
from caughtby.model.outcome import Disagreement, Failure, Outcome
from caughtby.project.settings import Settings


class LiveRun:
    """Making one starts the unmutated tests in the background."""

    def __init__(
        self,
        settings: Settings,
        repository: Path,
        progress: Progress,
        replaced: Mapping[str, bytes],
        *,
        matrix: bool,
    ) -> None:
        self._settings, self._repository, self._progress, self._matrix = (
            settings,
            repository,
            progress,
            matrix,
        )
        self.log = Log(verbose=settings.verbose)
        self._judging: Judging | None = None
        with ExitStack() as stack:
            self._start(stack, replaced)
            self.close = stack.pop_all().close

    def _start(self, stack: ExitStack, replaced: Mapping[str, bytes]) -> None:
        settings, repository, sources = self._settings, self._repository, self._settings.source_files()
        imports, writable = plan_imports(settings, sources), _writable(settings, repository)
        self._forking = CAN_FORK and settings.isolation != "spawn" and not imports.shadows_pytest
        if CAN_FORK and imports.shadows_pytest:
            self.log.announce("Each mutant gets a new interpreter: pytest itself imports this project.")
        run = stack.enter_context(run_folder(repository))
        pool = Pool(run, settings.root, settings.seed, forking=self._forking)
        stack.callback(pool.close)
        self._probes = take_snapshot(repository, settings.root, run, sources, imports.package, replaced)
        site = Site(
            run=run,
            folder="",
            view=View(overlay=False, landlock=False),
            repository=str(repository),
            root=str(settings.root),
            probed=False,
            sources=tuple(sources),
            package=imports.package,
            import_roots=imports.roots,
            project_names=imports.names,
            pytest_args=(*settings.tests, *settings.pytest_args),
            seed=settings.seed,
            explain_assertions=self._matrix,
        )
        self._setup = Setup(pool, self.log, site, patience=30 + 300 * settings.timeout)
        self._scheduler = Scheduler(self._setup, settings.jobs or cores())
        stack.callback(self._scheduler.close)
        self._views = Views(repository, run, writable)
        self._baseline_run = BaselineRun(self._setup, self._views, settings.timeout, forking=self._forking)
        self._view_chosen = self._scheduler.in_background(self._choose_view)
        self._baseline = self._scheduler.in_background(self._establish_baseline)

    def _choose_view(self) -> None:
        self._baseline_run.choose_view()
        if self._forking:  # asking for a server has the libraries imported while the survey runs
            self._scheduler.workers[0].start("start")

    def _establish_baseline(self) -> Baseline:
        self._view_chosen.result()
        return self._baseline_run.establish()

    def prepare_for(self, mutants: Sequence[Mutant]) -> None:
        """Has the swap route's servers start as soon as the survey ends."""
        self._require_editable([edit for mutant in mutants for edit in mutant.edits], same_text=True)
        self._scheduler.wait([self._view_chosen], partial(self._progress, "Starting", 0, 0))
        if self._forking and not self._matrix:
            for worker in self._scheduler.workers[: sum(not mutant.named for mutant in mutants)]:
                worker.start("collected")

    @cached_property
    def baseline(self) -> Baseline:
        self._scheduler.wait([self._baseline], partial(self._progress, "Running the unmutated tests", 0, 0))
        baseline = self._baseline.result()
        diagnosis.require_tests(baseline.survey)
        if baseline.has_probes:
            diagnosis.require_source_in_use(baseline.survey, self._probes, self._settings.source)
        for path in sorted(baseline.survey.scripts) if not self._matrix else ():
            self.log.announce(f"The survivors in {path} get their own runs, as a command names it.", "script")
        for note in baseline.notes:
            self.log.announce(note)
        return baseline

    @cached_property
    def _context(self) -> Context:
        context = Context(
            self.baseline, self._setup, self._settings, matrix=self._matrix, forking=self._forking
        )
        view = self._setup.site.view
        if gap := not_enforced(view, self._baseline_run.why_no_overlay, context.open_folders):
            self.log.announce(gap)
        where = "a copy" if view.copy_of else "an overlay"
        self.log.detail(f"{len(context.tests)} tests pass in {where}, in {self.baseline.seconds:.2f} s")
        if not self._settings.jobs:
            survey = self.baseline.survey
            working = context.startup_seconds + survey.working_seconds + 0.1
            self._scheduler.fill_idle_time(working, asleep=survey.suite_seconds - survey.working_seconds)
        return context

    @property
    def reads(self) -> set[str]:
        """Files outside the repository that any job has read."""
        return self._setup.reads

    @property
    def flaky(self) -> set[str]:
        return self._context.controls.flaky | self._context.controls.doubted

    def judge(self, mutants: Sequence[Mutant], keep: Callable[[Mutant, Outcome], None]) -> dict[str, Outcome]:
        reach = Reach(self.baseline.survey, self._probes) if self.baseline.has_probes else None
        judging = self._judging = Judging(self._context, reach, self._scheduler, keep)
        waiting, distrusted = list(mutants), set[str]()
        while waiting:
            judging.judge(waiting, self._progress)
            # A test may have shown itself flaky only after it was believed.
            newly = (self.flaky | self._context.controls.unfit_for_forks) - distrusted
            distrusted |= newly
            catchers = {mutant: judging.outcomes[mutant.id].failures for mutant in mutants} if newly else {}
            waiting = [
                mutant for mutant, failures in catchers.items() if any(f.test in newly for f in failures)
            ]
        return judging.outcomes

    def so_far(self) -> tuple[dict[str, Outcome], set[str]]:
        """The outcomes, and the ids of the likely survivors that have none yet."""
        return self._judging.so_far() if self._judging else ({}, set())

    def audit(
        self, mutants: Sequence[Mutant], outcomes: Mapping[str, Outcome]
    ) -> tuple[int, list[Disagreement]]:
        chosen = sample(mutants, outcomes, self._settings.audit, self._settings.seed)
        self._require_editable([edit for mutant in chosen for edit in mutant.edits], same_text=True)
        audit = Audit(self._context, self._views.full_copy(mounted=self._setup.site.view.overlay))
        tasks = (partial(audit.compare, mutant, outcomes[mutant.id]) for mutant in chosen)
        try:
            self._scheduler.run(
                [audit.require_unmutated_pass, *tasks],
                lambda: self._progress("Auditing", len(audit.done), len(chosen)),
            )
        except RouteFailed as error:
            raise CaughtbyError(f"The audit could not be run: {error}.") from None
        return len(chosen), sorted(audit.disagreements, key=lambda disagreement: disagreement.mutant)

    def exchange_folder(self) -> Path:
        return Path(self._setup.site.run.exchange)

    def run_custom(self, custom_runs: Sequence[CustomRun], stage: str) -> list[CustomResult]:
        self._require_editable(
            [edit for custom_run in custom_runs for edit in custom_run.edits], same_text=False
        )
        context, results = self._context, dict[int, CustomResult]()

        def run(index: int, worker: Worker) -> None:
            custom_run, limits = custom_runs[index], context.patient
            job = CustomJob(
                limits=replace(
                    limits,
                    cpu=limits.cpu + custom_run.extra_seconds,
                    idle=limits.idle + custom_run.extra_seconds,
                ),
                edits=files_of(custom_run.edits),
                files=custom_run.files,
                tests=custom_run.tests,
                args=custom_run.args,
                verbose=custom_run.verbose,
            )
            try:
                report = worker.run(Route.IMPORT if self._forking else Route.SPAWN, job, stage)
            except RouteFailed as error:
                raise CaughtbyError(f"The tests could not be run: {error}.") from None
            failures = tuple(Failure(failed.test, failed.how, failed.message) for failed in report.failures)
            results[index] = CustomResult(failures, report.end.status if report.end else None, report.output)

        tasks = (partial(run, index) for index in range(len(custom_runs)))
        self._scheduler.run(tasks, lambda: self._progress(stage, len(results), len(custom_runs)))
        return [results[index] for index in range(len(custom_runs))]

    def _require_editable(self, edits: Sequence[Edit], *, same_text: bool) -> None:
        for file in {edit.file.path: edit.file for edit in edits}.values():
            if not (self._settings.root / file.path).resolve().is_relative_to(self._repository):
                raise UsageError(f"{file.path} is a link out of the project, so it cannot be mutated.")
            if same_text and file.path in self._probes and file.text != self._probes[file.path].file.text:
                raise CannotJudge(f"{file.path} changed while the run was starting. Run again.")


def _writable(settings: Settings, repository: Path) -> tuple[str, ...]:
    paths = [Path(os.path.realpath(settings.root / path)) for path in settings.writable]
    for path in paths:
        if not path.exists():
            raise UsageError(
                f"--writable {path} does not exist. Make it, or name the folder that will hold it."
            )
        if path.is_relative_to(repository) or repository.is_relative_to(path):
            raise UsageError(
                f"--writable {path} overlaps the repository, which no run changes. Name another path."
            )
    return tuple(map(str, paths))
