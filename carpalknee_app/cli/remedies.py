"""An error in words, with the option or the command that gets past it."""

from collections.abc import Collection

from carpalknee_app.errors import Action, InputError

# For each action, the options that serve it, and how each is used. Only those that the running command has are named.
OPTIONS: dict[Action, dict[str, str]] = {
    Action.CLICK_RADIUS: {"--radius-at": "--radius-at COL,ROW"},
    Action.CHOOSE_SIDE: {"--side": "--side left or --side right"},
    Action.CALIBRATE: {
        "--camera": "--camera FILE",
        "--pixel": "--pixel MM and --distance MM",
        "--ruler": "--ruler COL,ROW,COL,ROW,MM",
    },
    Action.CHOOSE_SERIES: {"--series": "--series N"},
    Action.NAME_LABELS: {"--labels": "--labels BONE=1,..."},
    Action.GIVE_STARTS: {"--start": "--start FILE..."},
    Action.CHOOSE_STUDY: {"--study": "--study N", "--joint": "--joint knee|wrist"},
    Action.CHOOSE_VIEW: {"--view": "--view TITLE"},
    Action.START_PROJECT: {"--add-to": "-o PROJECT.h5 in place of --add-to"},
    Action.COMPARE_OTHER_PATIENT: {"--other-patient": "--other-patient"},
    Action.OVERWRITE: {"--force": "--force"},
}
COMMANDS = {
    Action.BUILD_KNEE: "`carpalknee knee build`",
    Action.TRAIN_MODEL: "`carpalknee wrist train`",
}


def explain(error: InputError, options: Collection[str]) -> str:
    """Its cause and its remedy, any choices by number, and which of a command's `options` would help."""
    lines = [str(error)]
    lines += [f"  {number}: {choice}" for number, choice in error.choices.items()]
    if ways := _ways_out(error.action, options):
        lines.append(f"Use {', or '.join(ways)}")
    return "\n".join(lines)


def _ways_out(action: Action | None, options: Collection[str]) -> list[str]:
    if action is None:
        return []
    if action in COMMANDS:
        return [COMMANDS[action]]
    return [usage for option, usage in OPTIONS.get(action, {}).items() if option in options]
