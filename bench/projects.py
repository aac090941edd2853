"""Unmodified releases that are scored in environments of their own, each against its whole suite."""

from typing import Any

from workloads import WORKLOADS, Workload


def project(release: str, *source: str, needs: str = "", **settings: Any) -> Workload:
    """A release that faces its whole suite. constraints.txt pins whatever `needs` does not."""
    package = source[0].partition("/")[0]
    return Workload(release, package, source, tests=(), requirements=tuple(needs.split()), **settings)


# The files are central ones that give 150 to 350 mutants. They were chosen by size alone, not by any timing.
CORPUS = {
    "click": project("click==8.5.1", "src/click/formatting.py"),
    "attrs": project(
        "attrs==26.2.0",
        "src/attr/_cmp.py",
        "src/attr/setters.py",
        needs="cloudpickle==3.1.3 pympler==1.1 pytest-xdist",
    ),
    "jinja2": project("jinja2==3.1.6", "src/jinja2/idtracking.py", needs="trio"),
    "flask": project(
        "flask==3.1.3",
        "src/flask/ctx.py",
        needs="asgiref==3.14.0 blinker==1.9.0 greenlet==3.5.6 itsdangerous==2.2.0 python-dotenv==1.2.5 "
        "werkzeug==3.1.5 pytest==9.0.2",  # its tests fail with werkzeug 3.1.9 or pytest 9.2
    ),
    "marshmallow": project(
        "marshmallow==4.4.0",
        "src/marshmallow/utils.py",
        "src/marshmallow/error_store.py",
        needs="simplejson==4.3.0",
    ),
    "humanize": project(
        "humanize==4.17.0",
        "src/humanize/filesize.py",
        "src/humanize/lists.py",
        needs="freezegun==1.5.5 py-cpuinfo2==10.1.1 pytest-benchmark==5.3.1 pytest-codspeed==5.1.0 "
        "pytest-cov python-dateutil==4.0.0 tzdata==2026.6",
    ),
    "structlog": project(
        "structlog==26.1.0",
        "src/structlog/_base.py",
        "src/structlog/_config.py",
        needs="pytest-asyncio pytest-randomly simplejson==4.3.0 time-machine==3.6.0",
    ),
    "sqlparse": project("sqlparse==0.6.1", "sqlparse/engine/statement_splitter.py"),
    # It is one large file, so a shard stands in for a small one.
    "tabulate": project(
        "tabulate==0.10.0", "tabulate/__init__.py", needs="wcwidth==0.9.7", options=("--shard=1/20",)
    ),
    "itsdangerous": project(
        "itsdangerous==2.2.0",
        "src/itsdangerous/signer.py",
        "src/itsdangerous/timed.py",
        needs="freezegun==1.5.5 python-dateutil==4.0.0 tzdata==2026.6",
    ),
    "django-filter": project(
        "django-filter==26.2",
        "django_filters/utils.py",
        needs="asgiref==3.14.0 django==5.2.20 django-crispy-forms==2.7 djangorestframework==3.18.3 "
        "markdown==3.11.5 pytest-django==4.14.0 pytz==2026.6 sqlparse==0.6.1",
        pytest_args=("--ds", "tests.settings"),
    ),
    "toolz": project("toolz==1.2.0", "toolz/dicttoolz.py", "toolz/recipes.py"),
}

# Chosen, with their files, by name and size alone. To stay of use, nothing may be tuned for them.
UNSEEN = {
    "boltons": project("boltons==26.2.0", "boltons/listutils.py", "boltons/formatutils.py"),
    "funcy": project("funcy==2.1", "funcy/colls.py", "funcy/flow.py", needs="whatever==0.7"),
    "isodate": project("isodate==0.7.2", "src/isodate"),
    "pathspec": project("pathspec==1.1.1", "pathspec/patterns", "pathspec/util.py"),
    "voluptuous": project("voluptuous==0.16.0", "voluptuous/validators.py"),
}
PROJECTS = CORPUS | WORKLOADS | UNSEEN
