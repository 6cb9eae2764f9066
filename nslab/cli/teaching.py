"""The subcommands that an instructor uses: `release`, `site`, `grade`, `total` and `rehearse`."""

from pathlib import Path
from typing import Annotated

import typer

from nslab.cli.common import CourseOption, require_installed
from nslab.errors import InputError

TimeoutOption = Annotated[float, typer.Option(metavar="SECONDS", help="Processor time for each test.")]
MemoryOption = Annotated[int, typer.Option(metavar="MB", help="Memory for each test.")]
WeeksOption = Annotated[
    str | None, typer.Option(metavar="LIST", help="Only these weeks, like 1,3-5,projects.")
]
RepositoryOption = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Where the students' repository will be, for its Colab links."),
]
SeedOption = Annotated[
    int | None, typer.Option(min=0, help="Draws the hidden tests' inputs. By default, random.")
]


def release(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to write.")],
    weeks: WeeksOption = None,
    repository: RepositoryOption = None,
    solutions: Annotated[bool, typer.Option("--solutions", help="The solved notebooks instead.")] = False,
    colab: Annotated[bool, typer.Option("--colab", help="Pack the library into each notebook.")] = False,
    nbgrader: Annotated[bool, typer.Option("--nbgrader", help="An nbgrader course folder instead.")] = False,
    gradescope: Annotated[bool, typer.Option("--gradescope", help="Gradescope autograders instead.")] = False,
    seed: SeedOption = None,
    timeout: TimeoutOption = 10,
    memory: MemoryOption = 1024,
    course: CourseOption = None,
) -> None:
    """Write the bundle that students get, or with --repository a repository for them."""
    from nslab.course.folder import Course
    from nslab.course.publish import release as releases
    from nslab.course.publish.release_folder import earlier_notebooks, write_release
    from nslab.course.publish.repository import students_repository, url_and_branch
    from nslab.grading.folder.seeds import random_seed
    from nslab.grading.platforms.gradescope import autograders
    from nslab.grading.spec import Limits

    if [solutions, nbgrader, gradescope].count(True) > 1:
        raise InputError(
            "give only one of --solutions, --nbgrader and --gradescope, each with its own folder"
        )
    has_hidden_tests = nbgrader or gradescope
    if colab and has_hidden_tests:
        raise InputError("--colab is for notebooks to hand out; release the graders' files without it")
    if repository is not None and (solutions or colab or has_hidden_tests):
        raise InputError(
            "--repository is for students, and takes no --solutions, --colab, --nbgrader or --gradescope"
        )
    folder = Course.at(course or Path(), repository)
    sources = releases.chosen_sources(folder, weeks)
    if has_hidden_tests:
        sources = {name: path for name, path in sources.items() if name in folder.assignments()}
        if not sources:
            raise InputError("there is no assignment to release; see --weeks, and solutions/assignments/")
    releases.refuse_replaced(folder, out)
    if seed is None:
        seed = random_seed()

    if nbgrader:
        audience = "nbgrader"
        files = releases.nbgrader_course(folder, sources, seed)
    elif gradescope:
        audience = "Gradescope"
        files = autograders(sources.values(), seed, Limits(timeout, memory))
    elif repository:
        audience = f"students at {folder.repository()}"
        files = students_repository(folder, sources, earlier_notebooks(out, audience))
    else:
        audience = "markers" if solutions else "students"
        if colab:
            audience += " on Colab"
        files = releases.bundle(
            folder, sources, earlier_notebooks(out, audience), solved=solutions, colab=colab
        )
    write_release(out, audience, files, replace=bool(repository))
    print(f"Wrote {out} for {audience}: {', '.join(sources)}.")
    if has_hidden_tests:
        print(f"It holds the hidden tests, with --seed {seed}. Keep it from students.")
    if repository:
        url, branch = url_and_branch(folder.repository())
        print("To publish it, run these in that folder:")
        if not (out / ".git").exists():
            print("  git init")
        print(
            f'  git add --all\n  git commit -m "Release"\n  git push {url} HEAD:refs/heads/{branch or "main"}'
        )


def site(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to write.")],
    weeks: WeeksOption = None,
    repository: RepositoryOption = None,
    instructors: Annotated[
        bool, typer.Option("--instructors", help="Publish the instructors' pages and teaching notes too.")
    ] = False,
    course: CourseOption = None,
) -> None:
    """Build the course as a static website for students."""
    require_installed("myst_nb", "furo", "sphinx_copybutton", "sphinx-mathjax-offline", extra="site")
    from nslab.course.folder import Course
    from nslab.course.publish import release as releases
    from nslab.course.publish.release_folder import write_release
    from nslab.course.publish.site import website

    folder = Course.at(course or Path(), repository)
    sources = releases.chosen_sources(folder, weeks)
    print(f"Building a site of {len(sources)} notebooks.", flush=True)
    files, warnings = website(folder, sources, instructors=instructors)
    write_release(out, "the web", files, replace=True)
    print(*warnings, f"Wrote {out}. Open {out / 'index.html'}, or publish the folder.", sep="\n")


def grade(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The assignment or lab, or a prefix like a01.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where marks and feedback go.")],
    submissions: Annotated[
        Path | None,
        typer.Argument(metavar="[SUBMISSIONS]", help="A zip, a folder or a file. DIR keeps them."),
    ] = None,
    seed: SeedOption = None,
    marks: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Merge this marks sheet. May be repeated.")
    ] = None,
    clear: Annotated[
        list[str] | None,
        typer.Option(metavar="STUDENT", help="Accept a flagged score, or `all`. May be repeated."),
    ] = None,
    student: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Regrade this student alone, from SUBMISSIONS if given."),
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="STUDENT", help="Leave out from now on. May be repeated.")
    ] = None,
    gradebook: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fill in this CSV from Canvas or Moodle.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The gradebook's column to fill.")
    ] = None,
    scale: Annotated[
        bool | None, typer.Option("--scale/--no-scale", help="Convert scores to the column's points.")
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV of who is in which group.")
    ] = None,
    times: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV of when each student handed in.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Processor time for each test. At first, 10.")
    ] = None,
    memory: Annotated[
        int | None, typer.Option(metavar="MB", help="Memory for each test. At first, 1024.")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="By default, one for each core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster.")] = None,
    sandbox: Annotated[str, typer.Option(help="With `off`, students' code runs as you.")] = "auto",
    fresh: Annotated[bool, typer.Option("--fresh", help="Run unchanged submissions again too.")] = False,
    course: CourseOption = None,
) -> None:
    """Mark a class's submissions, and write feedback. DIR remembers the course, class, export and limits."""
    require_installed("jinja2", "markdown_it", "nh3", "math_core")
    from nslab.grading import command
    from nslab.grading.options import Options
    from nslab.grading.platforms.destination import Request

    options = Options(
        out=out,
        course=course,
        seed=seed,
        timeout=timeout,
        memory=memory,
        workers=workers,
        scheduler=scheduler,
        sandbox=sandbox,
        fresh=fresh,
        marks=marks or [],
        destination=Request(gradebook, column, scale, roster),
        times=times,
        student=student,
        clear=clear or [],
        drop=drop or [],
    )
    try:
        command.grade(name, submissions, options)
    except KeyboardInterrupt:
        print(
            "\nInterrupted. The results so far are kept, but no grade has them: run the same command again."
        )
        raise typer.Exit(130) from None


def total(
    marks: Annotated[Path, typer.Argument(metavar="MARKS", help="The folder of the term's marks folders.")],
) -> None:
    """Add up the term, by the weights in MARKS/policy.toml."""
    require_installed("jinja2", "markdown_it", "nh3", "math_core")
    from nslab.grading.term import totals

    totals.total(marks)


def rehearse(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="A prefix like a01, or `all`.")],
    seeds: Annotated[int, typer.Option(min=1, help="How many seeds to try hidden tests on.")] = 3,
    course: CourseOption = None,
) -> None:
    """Try each exercise's tests on its stub, its solution, and its right and wrong answers."""
    from nslab.course.folder import Course, select
    from nslab.course.run import rehearse as rehearsal
    from nslab.course.source.reading import read_source

    sources = Course.at(course or Path()).sources()
    any_surprise = False
    for name in select(names, sources):
        trials = rehearsal.rehearse(read_source(sources[name]), range(seeds))
        surprises = [trial for trial in trials if trial.surprise]
        as_expected = len(trials) - len(surprises)
        print(f"{name}: {as_expected} of {len(trials)} trials went as they should", flush=True)
        for trial in surprises:
            print(f"  {trial.exercise}, {trial.attempt}: {trial.surprise}")
            any_surprise = True
    raise typer.Exit(1 if any_surprise else 0)
