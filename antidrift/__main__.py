"""The `antidrift` command. `status --line` and the plugin's hook run often, so they do not import click."""

import sys


def main() -> None:
    match sys.argv[1:]:
        case ["status", "--line"]:
            _print_status_line(".")
        case ["-C", directory, "status", "--line"]:
            _print_status_line(directory)
        case ["plugin-hook", client, *arguments]:
            from antidrift.hook_routing import run_hook

            run_hook("plugin", client, *arguments)
        case _:
            _run_command()


def _run_command() -> None:
    import atexit
    import gc

    from antidrift.util.garbage_collection import reduce_collection_frequency

    reduce_collection_frequency()
    atexit.register(gc.freeze)  # This avoids a full collection at exit.
    try:
        from antidrift import cli

        cli.main()
    except ModuleNotFoundError as error:
        print(f"antidrift: {error} in {sys.prefix}. Reinstall antidrift with its dependencies.", file=sys.stderr)
        sys.exit(2)


def _print_status_line(directory: str) -> None:
    from antidrift import line

    sys.stdout.buffer.write(line.read_status_line(directory))


if __name__ == "__main__":
    main()
