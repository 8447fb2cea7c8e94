"""Separates a command's options from its operands."""

from collections.abc import Container

from antidrift.shell.model import Words

type Options = list[tuple[str, str]]


def parse_name_set(text: str) -> frozenset[str]:
    """Return the set of whitespace-separated names in text."""
    return frozenset(text.split())


def split_options(
    args: Words, value_options: Container[str] = (), *, stop_at_operand: bool = False
) -> tuple[Options, Words]:
    """Return the (name, value) pairs and the operands in args.

    The options in value_options take a value. With stop_at_operand, everything from the first operand on is an operand.
    """
    options: Options = []
    operands: list[str] = []
    remaining = iter(args)
    for word in remaining:
        if word == "--":
            break
        if not word.startswith("-") or word == "-":
            operands.append(word)
            if stop_at_operand:
                break
            continue
        name, equals_sign, value = word.partition("=")
        if name in value_options:
            if not equals_sign:
                value = next(remaining, "")
        elif word[1] != "-" and word[:2] in value_options:
            name = word[:2]
            value = word[2:]
        options.append((name, value))
    return options, (*operands, *remaining)


def get_operands(args: Words, value_options: Container[str] = ()) -> Words:
    return split_options(args, value_options)[1]


def skip_leading_options(args: Words, value_options: Container[str] = ()) -> Words:
    """Return args from the first operand on."""
    return split_options(args, value_options, stop_at_operand=True)[1]


def get_option_values(options: Options, *names: str) -> Words:
    return tuple(value for name, value in options if name in names)


def find_option_values(args: Words, *names: str) -> Words:
    """Return the values that args gives for the options in names."""
    options, _ = split_options(args, names)
    return get_option_values(options, *names)


def has_short_option(args: Words, letters: str) -> bool:
    """Return whether args has a short option from letters, alone or in a bundle such as `-rf`."""
    return any(word[:1] == "-" and word[1:2] != "-" and not set(letters).isdisjoint(word) for word in args)


def has_flag(args: Words, letters: str, *long_options: str) -> bool:
    """Return whether args has, before any `--`, a short option from letters or one of long_options."""
    if "--" in args:
        args = args[: args.index("--")]
    return has_short_option(args, letters) or any(option in args for option in long_options)


def has_option_prefix(args: Words, *prefixes: str) -> bool:
    return any(word.startswith(prefixes) for word in args)
