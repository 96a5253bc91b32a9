"""Which function each command runs."""

from collections.abc import Callable

from cyclopts import App, Parameter

from carpalknee_app import __version__
from carpalknee_app.cli import export, general, knee, models, papers, track, wrist

# No option has a --no- twin, a repeated one keeps its last value, and no word is ever read as JSON.
PLAIN_OPTIONS = Parameter(negative=False, allow_repeating=True, json_list=False, json_dict=False)


def command_app() -> App:
    app = App(
        name="carpalknee",
        help="Knee flexion models, and 3D carpal motion from fluoroscopy. With no command it opens the window.",
        version=f"carpalknee {__version__}",
        default_parameter=PLAIN_OPTIONS,
        help_format="plaintext",
    )
    knee_app = App(name="knee", help="A patient's own model of flexion.")
    _add(knee_app, knee.build, knee.inspect, knee.pose, knee.footprints, knee.plan)
    knee_app.command(papers.validate_knee, name="validate")

    wrist_app = App(name="wrist", help="Wrist models, and their fit to fluoroscopy.")
    _add(wrist_app, wrist.fit, wrist.finding, models.train, models.simulate, models.population, papers.roc)
    wrist_app.command(papers.validate_wrist, name="validate")

    _add(app, knee_app, wrist_app, models.segment, track.track, export.export, export.batch)
    _add(app, general.demo, general.info, general.selftest)
    return app


def window_app() -> App:
    """It stands apart, so that a mistyped command is never taken for a file to open."""
    return App(
        name="carpalknee", default_command=general.window, default_parameter=PLAIN_OPTIONS, help_format="plaintext"
    )


def _add(app: App, *commands: App | Callable[..., int | None]) -> None:
    for command in commands:
        app.command(command)
