"""What a program can see of nslab: names with their parameters, and commands with their options.

A release's `names.json` and `commands.json` hold what these functions gave for it.
"""

import dataclasses
import importlib
import inspect

PLAIN = (type(None), bool, int, float, str)


def resolve(name):
    """The object called `module:attribute`."""
    module, attribute = name.split(":")
    return getattr(importlib.import_module(module), attribute)


def members(kind):
    """The public methods, properties and fields that nslab itself gives a class."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("nslab")]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    return {name for name in names if name == "__call__" or not name.startswith("_")}


def parameters(thing):
    """Each parameter as it is written, such as `size` or `*pool=8`, where a star means by keyword only.

    None for what is not called.
    """
    if isinstance(thing, classmethod | staticmethod):
        thing = thing.__func__
    if not inspect.isfunction(inspect.unwrap(thing)) and not inspect.isclass(thing):
        return None
    try:
        signature = inspect.signature(thing)
    except ValueError:  # an exception, or another class that is built in
        return None
    return [written(parameter) for parameter in signature.parameters.values()]


def written(parameter):
    if parameter.kind == parameter.VAR_POSITIONAL:
        return "*..."
    if parameter.kind == parameter.VAR_KEYWORD:
        return "**..."
    name = f"*{parameter.name}" if parameter.kind == parameter.KEYWORD_ONLY else parameter.name
    if parameter.default is parameter.empty:
        return name
    default = repr(parameter.default) if type(parameter.default) in PLAIN else "..."
    return f"{name}={default}"


def commands():
    """For each command, its options, and how many arguments it has and requires."""
    import typer

    from nslab.cli.app import app

    found = {}
    pending = [("nslab", typer.main.get_command(app))]
    while pending:
        name, command = pending.pop()
        options = [each for each in command.params if each.param_type_name == "option"]
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        found[name] = {
            "options": sorted(flag for option in options for flag in option.opts + option.secondary_opts),
            "arguments": len(arguments),
            "required": sum(each.required for each in command.params),
        }
        for word, below in getattr(command, "commands", {}).items():
            pending.append((f"{name} {word}", below))
    return dict(sorted(found.items()))
